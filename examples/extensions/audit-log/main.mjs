// Appends every call, verdict, approval and failure to `audit.jsonl`, in this extension's data folder.
// It follows the journal, not events, so it misses nothing. After a crash a line may be there twice,
// with the same `session` and `position`.

import { appendFileSync } from "node:fs";
import { join } from "node:path";

import { follow } from "tenon-sdk";

const file = join(process.env.TENON_DATA_DIR, "audit.jsonl");

function facts(entry) {
  switch (entry.type) {
    case "run_start":
      return [{ user: entry.options.user, folder: entry.options.folder }];
    case "step":
      return entry.message.parts
        .filter((part) => part.type === "call")
        .map(({ id, name, args }) => ({ type: "call", call: id, name, args }));
    case "call_result":
      return [{ call: entry.result.id, status: entry.result.status, by: entry.by }];
    case "call_args":
      return entry.args ? [entry] : [];
    case "hook":
      return entry.call ? [entry] : [];
    default:
      return ["nested_call", "asked", "decided", "hook_failed"].includes(entry.type) ? [entry] : [];
  }
}

follow(({ session, entries }) => {
  const lines = entries.flatMap((entry) => {
    const head = { time: new Date(entry.at).toISOString(), session, position: entry.position, type: entry.type };
    return facts(entry).map((fact) => JSON.stringify({ ...head, ...fact }) + "\n");
  });
  // On disk before the answer, which moves the cursor on.
  if (lines.length) appendFileSync(file, lines.join(""), { mode: 0o600, flush: true });
});
