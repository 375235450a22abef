import { config, on } from "tenon-sdk";

declare const process: { exit(code: number): never };
const { point, key, how } = config();

on(point as string, { timeout: how === "timeout" ? "50ms" : null }, () => {
  switch (how) {
    case "error":
      throw new Error("boom");
    case "crash":
      return process.exit(70);
    case "timeout":
      return new Promise(() => {});
    case "unknown_key":
      return { denny: "no" };
    case "wrong_type":
      return { [key]: 7.5 };
    case "not_an_object":
      return false;
    case "last":
      return { last: true };
  }
});
