// /// script
// dependencies = ["ms@2"]
// ///
import ms from "ms";
import { command, on, state, tool } from "tenon-sdk";

on("tool_gate", (call) => {
  if (call.name === "duration" && call.args.millis < 0) return { deny: "no duration is negative" };
});

tool("duration", "Words milliseconds.", { millis: "integer" }, { read_only: true }, async ({ millis }) => {
  await state.update("uses", (uses: number | null) => (uses ?? 0) + 1, "user");
  return ms(millis, { long: true });
});

command("durations", "Says how many were worded.", async () => `${(await state.get("uses", "user")) ?? 0} so far`);
