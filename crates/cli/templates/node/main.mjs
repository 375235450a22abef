// Denies force pushes, and asks before work that is not committed is thrown away.

import { stdin, stdout } from "node:process";

const FORCE_PUSH = /\bgit\b.*\spush\b.*\s(--force|-f)(\s|$)/;
const HARD_RESET = /\bgit\b.*\sreset\b.*\s--hard(\s|$)/;

// Each gives its reply, or null to pass.
const hooks = {
  tool_gate(call) {
    if (call.name !== "bash") return null;
    const line = call.args.command ?? "";
    if (FORCE_PUSH.test(line)) return { deny: "no force pushes; use --force-with-lease" };
    if (HARD_RESET.test(line)) return { ask: "this throws away changes that are not committed" };
    return null;
  },
};

function answer(method, params) {
  if (method === "initialize") return { hooks: Object.keys(hooks).map((point) => ({ point })) };
  if (method === "hook") return hooks[params.point](params.event);
  return null;
}

async function serve({ id, method, params }) {
  if (id === undefined) return;
  const reply = { jsonrpc: "2.0", id };
  try {
    reply.result = (await answer(method, params)) ?? null;
  } catch (error) {
    // Tenon reports it, and denies the call.
    reply.error = { code: -32000, message: String(error) };
  }
  stdout.write(`${JSON.stringify(reply)}\n`);
}

// JSON-RPC, a message a line. Stdout is for that alone: log to stderr.
// Not `readline`, which in some versions also ends a line at U+2028, inside a JSON string.
let unfinished = "";
for await (const piece of stdin.setEncoding("utf8")) {
  const lines = piece.split("\n");
  lines[0] = unfinished + lines[0];
  unfinished = lines.pop();
  for (const line of lines) serve(JSON.parse(line));
}
