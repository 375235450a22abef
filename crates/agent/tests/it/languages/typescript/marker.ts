import { config, on } from "tenon-sdk";

const { mark, priority, always, last } = config();

on("input", { priority, always }, (message) => ({ text: message.text + mark, last }));
