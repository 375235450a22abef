import { command, config, host, on, tool } from "tenon-sdk";

const uses: Record<string, () => void> = {
  event: () => on("run_end", () => {}),
  context: () => on("context", () => ({ instructions: "Be modest." })),
  command: () => command("hello", "Greets.", () => "Hello"),
  gate: () => on("tool_gate", () => {}),
  tool: () => tool("nothing", "Does nothing.", {}, () => {}),
  callback: () => command("deploy", "Deploys.", async () => (await host.call_tool("deploy", { target: "test" })).text),
};
uses[config().uses]();
