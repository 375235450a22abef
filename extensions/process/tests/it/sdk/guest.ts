import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";

import { background, channel, host, on, removeTool, route, signal, state, tool } from "tenon-sdk";

process.stdout.write("loading");
process.stdin.resume();
let release: () => void;
const released = new Promise<void>((resolve) => (release = resolve));

on("tool_gate", (call): any => {
  switch (call.args.how) {
    case "print":
      console.log('{"jsonrpc": "2.0", "id": 2, "result": null}');
      execFileSync("printf", ["half a line"], { stdio: "inherit" });
      return { deny: "printed" };
    case "raise":
      throw new Error("boom");
    case "exit":
      return new Promise(() => setTimeout(() => JSON.parse("{")));
    case "typo":
      return (call as any).nmae.length;
    case "odd":
      return new Error("no");
    case "huge":
      return { deny: "x".repeat(17 << 20) };
    case "unawaited":
      return (host.confirm("Sure?") as unknown) ? undefined : { deny: "they said no" };
    case "surrogate":
      return { deny: "half \ud83d" };
  }
});

tool("pid", "", {}, () => String(process.pid));
tool("wait", "", {}, { read_only: true }, () => released.then(() => "released"));
tool("release", "", {}, { read_only: true }, async () => {
  release();
  return (await host.call_tool("work")).text;
});
tool("forever", "", {}, { timeout: "200ms" }, async () => {
  const cancelled = signal();
  if (!cancelled.aborted) await new Promise((resolve) => cancelled.addEventListener("abort", resolve));
  writeFileSync(`${process.env.TENON_DATA_DIR}/cancelled`, "");
});
tool("count", "", {}, () => state.update("count", (old) => (old ?? 0) + 1, "agent"));
tool("typed", "Takes\nseveral.", { text: "string", tags: "string[]", n: "integer?" }, () => {});
const standard = {
  jsonSchema: { input: () => ({ type: "object" }) },
  validate: ({ size = 3 }) => (size > 0 ? { value: { size } } : { issues: [{ path: ["size"], message: "too small" }] }),
};
tool("sized", "", { "~standard": standard }, (args) => args);
tool("swap", "", {}, async () => {
  tool("later", "Came later.", {}, () => "late");
  await removeTool("swap");
});

on("run_end", () => {
  throw new Error("observed badly");
});
background(async () => {
  await state.set("background", (await host.run_info()) === null, "agent");
  setInterval(() => {}, 1000);
  await new Promise(() => {});
});
tool("started", "", {}, () => state.get("background", "agent"));

route("POST", "/echo/{name}", ({ params, body }) => ({ status: 201, headers: { "x-name": params.name }, body }));
channel("news", { snapshot: ({ user }) => [user] });
