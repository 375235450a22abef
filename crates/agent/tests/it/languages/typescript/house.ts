import { host, on, type Message } from "tenon-sdk";

function textOf(message: Message): string {
  return message.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}

on("input", (message) => {
  if (message.run.user === "bot") return { ignore: true };
  switch (message.text) {
    case "ping":
      return { answer: "pong" };
    case "spam":
      return { reject: "no spam" };
    case "shout 你好 world":
      return { text: message.text.replace("shout ", "").toUpperCase() };
    case "with notes":
      return { attachments: [...message.attachments, { type: "text", text: "No notes." }] };
  }
});

on("context", (step) => {
  if (step.input !== "brief me") return;
  const facts = step.first ? ["The sky is blue."] : [];
  return { instructions: "Be brief.", attach: facts, notes: [`Step ${step.run.step}.`] };
});

on("request", (request) => {
  const latest = request.messages.at(-1)!;
  switch (textOf(latest)) {
    case "use backup":
      return {
        model: "backup",
        instructions: `${request.instructions} Take care.`,
        options: { temperature: 0.5 },
        hide_tools: ["dep*"],
        defer_tools: ["grep"],
        relay: "call_tool",
      };
    case "forget":
      return { messages: [latest] };
    case "cached":
      return { respond: "from the cache" };
    case "halt":
      return { stop: "not today" };
  }
});

on("chunk", (piece) => {
  const text = piece.text.replaceAll("darn", "****");
  const hold = /(d|da|dar)$/.exec(text)?.[0] ?? "";
  if (piece.kind === "text" && (text !== piece.text || hold)) {
    return { text: text.slice(0, text.length - hold.length), hold };
  }
});

on("response", (message) => {
  if (message.reasoning) return { text: message.text.replace("color", "colour"), reasoning: "(private)" };
});

on("model_failed", (failure) => {
  if (failure.error.kind === "rate_limit") return { retry_ms: failure.attempt };
  if (failure.error.kind === "auth") return { model: "backup" };
  if (failure.error.kind === "quota") return { note: "top it up" };
});

on("charge", async (charge) => {
  if (charge.usage.output) await host.record("spent", charge.usage.output);
});

on("tool_args", (call) => {
  if (call.args.target === "prod") return { args: { target: "production" } };
});

on("tool_gate", ({ args: { target } }) => {
  if (["production", "staging", "legacy"].includes(target)) return { ask: "it is shared" };
  if (target === "vault") return { ask: "it has keys", human_only: true, user_may_answer: true, dangerous: true, always: ["deploy"] };
  if (target === "moon") return { deny: "too far" };
  if (target === "sun") return { abort: "too hot" };
});

on("approval", async (call) => {
  if (["staging", "vault"].includes(call.args.target)) return { approve: true };
  if (call.args.target === "legacy") return { deny: `retired, whatever ${call.asks[0].by} says` };
});

on("tool_run", (call) => {
  if (call.args.target === "cache") return { result: "deployed before" };
});

on("tool_output", (call) => {
  if (call.args.target === "flaky") return { content: `${call.content}, or not`, is_error: true };
  if (call.args.target === "noisy") return { omit: "too long" };
  if (call.args.target === "leaky") return { abort: "it leaks" };
});

on("step_end", (step) => {
  if (step.run.session === "hasty") return { finish: true };
  if (step.run.session === "short") return { stop: "enough" };
  if (step.run.session === "thorough" && step.final && step.step === 1) return { go_on: "Check it." };
});

on("deliver", (answer) => {
  if (answer.text === "Regards") return { text: "Regards, Tenon", attachments: [{ type: "text", text: "P.S." }] };
  if (answer.text === "Nothing new.") return { suppress: true };
});

on("recover", (trouble) => ({ resume: trouble.error.message.includes("blip") }));

on("may_read", (file) => {
  if (file.path.endsWith(".key")) return { deny: "it is a key" };
});

on("fence", (fence) => ({
  hide: ["a.key"],
  read_only: fence.write,
  reserved: [".hg"],
  read: ["/doc"],
  reserved_paths: ["/jail/*.rc"],
}));

on("compact", (compaction) => {
  if (compaction.instructions === "everything") return { veto: "all of it matters" };
  return { summary: `It began with: ${textOf(compaction.messages[0])}` };
});

on("phase_start", (start) => ({ phase: `${start.number}. ${start.phase}` }));
on("phase_end", (end) => ({ verb: "finished", object: end.phase }));
