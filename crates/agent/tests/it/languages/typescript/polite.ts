import { on, state } from "tenon-sdk";

on("greeting", (greeting) => ({ text: `${greeting.text} Welcome, ${greeting.run.user}.` }));
on("greeted", (greeted) => state.set("greeted", greeted.name, "agent"));
