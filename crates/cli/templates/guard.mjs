// Denies force pushes, and asks before work that is not committed is thrown away.
// It is confined: it can write its own data folder, and reach only what is listed here.
//
// /// script
// dependencies = []    # after a change, run `tenon ext packages`
//
// [permissions]
// read = []            # such as "$WORKSPACE", the project's folder
// network = []         # such as "api.example.com"
// ///

import { on } from "tenon-sdk";

on("tool_gate", (call) => {
  const line = call.name === "bash" ? call.args.command : "";
  if (/\bgit\b.*\spush\b.*\s(--force|-f)(\s|$)/.test(line)) {
    return { deny: "no force pushes; use --force-with-lease" };
  }
  if (/\bgit\b.*\sreset\b.*\s--hard(\s|$)/.test(line)) {
    return { ask: "this throws away changes that are not committed" };
  }
});
