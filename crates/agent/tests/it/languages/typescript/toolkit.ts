import { command, config, defineEvent, definePoint, follow, host, on, state, tool } from "tenon-sdk";

const settings = config({ greeting: "Hello" });

definePoint("greeting", { reply: ["text"], schema: { properties: { text: { type: "string" } } } });
defineEvent("greeted");

tool("greet", "Greets somebody.", { name: "string" }, { read_only: true }, async ({ name }) => {
  await host.progress("clearing my throat");
  const { event } = await host.dispatch("greeting", { text: `${settings.greeting}, ${name}!` });
  await host.emit("greeted", { name });
  return event.text;
});
tool("risky", "Needs approval.", {}, { requires_approval: true }, () => "done");
tool("broken", "Fails.", {}, () => {
  throw new Error("out of order");
});
tool("relay", "Deploys.", { name: "string" }, ({ name }) => host.call_tool("deploy", { target: name }));
tool("muse", "Asks the model.", {}, async () => (await host.generate({ prompt: "A word?", purpose: "musing" })).text);

command("visit", "Counts visits.", async () => {
  const scopes = ["session", "user", "agent"] as const;
  const counts = await Promise.all(scopes.map((scope) => state.update("visits", (n) => (n ?? 0) + 1, scope)));
  return counts.join(" ");
});
command("note", "Keeps a note.", async (line) => {
  await host.record("note", line);
  return { text: `${(await host.records("note")).length} kept`, prompt: `Remember ${line}.` };
});

for (const name of ["run_start", "tool_call", "tool_result", "run_end"] as const) {
  on(name, (event) => state.update("seen", (seen) => [...(seen ?? []), `${event.type} for ${event.run!.user}`]));
}

follow(async ({ session, entries }) => {
  for (const entry of entries) {
    if (entry.type === "run_end") await state.set(session, entry.text, "agent");
  }
});
