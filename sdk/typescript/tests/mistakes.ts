// Each marked line must fail `tsc`, which reports a mark that was not needed.

import { host, on, state, tool, wake } from "tenon-sdk";

on("tool_gate", { priority: 1 }, async (call) => (call.effects.writes?.length ? { ask: call.run.user } : undefined));
// @ts-expect-error a field that the event lacks
on("tool_gate", (call) => ({ deny: call.nmae }));
// @ts-expect-error a wrong key alone
on("tool_gate", () => ({ denny: "no" }));
// @ts-expect-error a wrong key beside a right one
on("tool_gate", () => ({ ask: "why", humanonly: true }));
// @ts-expect-error the same, on one way out of an async hook
on("tool_gate", async (call) => (call.read_only ? undefined : { ask: "why", humanonly: true }));
// @ts-expect-error a wrong type
on("tool_gate", () => ({ deny: 1 }));
// @ts-expect-error no reply at all
on("tool_gate", () => false);
// @ts-expect-error a wrong option
on("tool_gate", { priorty: 1 }, () => {});
// @ts-expect-error a field that the event lacks
on("run_end", (event) => event.txet);
tool("shout", "Shouts.", { text: "string", tags: "string[]?" }, ({ text, tags }) => text.repeat(tags?.length ?? 1));
// @ts-expect-error an argument that the tool lacks
tool("shout", "Shouts.", { text: "string" }, ({ txet }) => txet);
// @ts-expect-error a wrong option
tool("shout", "Shouts.", {}, { readonly: true }, () => "");
// @ts-expect-error a wrong scope
state.get("key", "usr");
// @ts-expect-error a wrong parameter
host.log({ message: "hello", levle: "warn" });
wake("Look.", { session: "news", wait: true });
// @ts-expect-error a wrong option
wake("Look.", { sesion: "news" });
