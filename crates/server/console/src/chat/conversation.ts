// A session's events, folded into what the chat page shows.

import { isRecord } from "../api/client";
import type { Positioned } from "../api/stream";
import type { ApprovalRequest, Decision, Part, RunEnd, ToolProfile } from "../api/types";
import { isDiff } from "../ui/Code";

export interface Call {
  kind: "call";
  id: string;
  name: string;
  args: unknown;
  caller?: string | null;
  preview?: string | null;
  progress?: string;
  decision?: Decision;
  result?: { content: string | Part[]; is_error: boolean; status: string };
}

export type Item =
  | Call
  | { kind: "user"; author: string | null; text: string; images: number; unstored?: boolean }
  | { kind: "context"; extension: string; text: string }
  /** A `draft` is not in the journal yet, and may be discarded. */
  | { kind: "text" | "thinking"; text: string; draft: boolean }
  | { kind: "failure"; extension: string; point: string; error: string; consequence: string }
  | { kind: "end"; end: RunEnd; alone: boolean; local?: boolean };

/** A message that was sent, and is not in the history yet. */
export interface Pending {
  key: string;
  author: string | null;
  text: string;
  images: number;
  /** It will have a later position in the journal than this. */
  after: number;
}

export interface Conversation {
  items: Item[];
  pending: Pending[];
  approvals: ApprovalRequest[];
  position: number;
  /** The latest run's id, and whether it is going. */
  run?: string;
  running: boolean;
  /** Where the author of each message stands in the journal. */
  authors: { author: string | null; position: number }[];
}

export const EMPTY: Conversation = { items: [], pending: [], approvals: [], position: 0, running: false, authors: [] };

export type Action =
  | { type: "events"; events: Positioned[] }
  | { type: "sent"; message: Pending }
  | { type: "unsent"; key: string }
  /** An `input` hook took the message, so the journal has at most the run's end. */
  | { type: "answered"; message: Pending; end: RunEnd };

const MOST_PROGRESS = 20_000;
const isDraft = (item: Item) => "draft" in item && item.draft;

function changeCall({ items }: Conversation, id: string | undefined, change: (call: Call) => Partial<Call>) {
  const index = items.findLastIndex((item) => item.kind === "call" && item.id === id);
  const call = items[index];
  if (call?.kind === "call") items[index] = { ...call, ...change(call) };
  return call !== undefined;
}

function finish(state: Conversation, end: RunEnd) {
  if (state.items.some((item) => item.kind === "end" && item.local && item.end.id === end.id)) return;
  const alone = end.id !== state.run;
  if (!alone) {
    state.running = false;
    state.approvals = end.approvals ?? [];
    state.items = state.items.map((item) => (isDraft(item) ? { ...item, draft: false } : item));
    for (const { call, effects } of state.approvals) changeCall(state, call, () => ({ preview: effects.preview }));
    if (end.outcome === "waiting") return;
    // A `deliver` hook may have changed the answer, or kept it back.
    if (end.outcome === "done" && (end.text || end.reason?.kind === "suppressed")) {
      const last = state.items.findLastIndex((item) => item.kind !== "failure");
      if (state.items[last]?.kind === "text") state.items.splice(last, 1);
      if (end.text) state.items.push({ kind: "text", text: end.text, draft: false });
    }
  }
  state.items.push({ kind: "end", end, alone });
}

/** Changes `state`, which is the caller's own copy, but none of its items: those are replaced. */
function apply(state: Conversation, event: Positioned["event"]) {
  const { items } = state;
  switch (event.type) {
    case "run_start":
      return Object.assign(state, { run: event.id, running: true });
    case "message": {
      const { author, extension, text, images } = event;
      // It may be stored only with the step that answers it, whose text has begun to arrive.
      const at = items.findLastIndex((item) => !isDraft(item)) + 1;
      if (extension) return items.splice(at, 0, { kind: "context", extension, text });
      state.authors = [...state.authors, { author, position: state.position }];
      return items.splice(at, 0, { kind: "user", author, text, images });
    }
    case "text":
    case "thinking": {
      const last = items.at(-1);
      if (last?.kind !== event.type || !last.draft)
        return items.push({ kind: event.type, text: event.text, draft: true });
      return items.splice(-1, 1, { ...last, text: last.text + event.text });
    }
    case "discard":
      return (state.items = items.filter((item) => !isDraft(item)));
    case "step_end":
      return (state.items = items.map((item) => (isDraft(item) ? { ...item, draft: false } : item)));
    case "tool_call": {
      const { id, name, args, caller } = event;
      return changeCall(state, id, () => ({ args })) || items.push({ kind: "call", id, name, args, caller });
    }
    case "tool_preview":
      return changeCall(state, event.id, () => ({ preview: event.text }));
    case "tool_progress":
      return changeCall(state, event.id, ({ progress = "" }) => ({
        progress: (progress + event.text).slice(-MOST_PROGRESS),
      }));
    case "tool_result":
      state.approvals = state.approvals.filter(({ call }) => call !== event.id);
      return changeCall(state, event.id, () => ({ result: event, progress: undefined }));
    case "decided": {
      const decided = state.approvals.find(({ id }) => id === event.approval);
      state.approvals = state.approvals.filter((approval) => approval !== decided);
      return changeCall(state, decided?.call, () => ({ decision: event }));
    }
    case "hook_failed": {
      const { extension, point, error, consequence } = event;
      return items.push({ kind: "failure", extension, point, error, consequence });
    }
    case "run_end":
      return finish(state, event);
  }
}

/** Hooks may rewrite a message, so it is known by its author and its place, and not by its text. */
function settle(state: Conversation): Conversation {
  const authors = [...state.authors];
  const pending = state.pending.filter(({ author, after }) => {
    const index = authors.findIndex((message) => message.author === author && message.position > after);
    return index < 0 || !authors.splice(index, 1);
  });
  return { ...state, pending, authors };
}

export function reduce(before: Conversation, action: Action): Conversation {
  const without = (key: string) => before.pending.filter((message) => message.key !== key);
  switch (action.type) {
    case "events": {
      const state = { ...before, items: [...before.items] };
      for (const { event, position } of action.events) {
        state.position = position;
        apply(state, event);
      }
      return settle(state);
    }
    case "sent":
      return settle({ ...before, pending: [...without(action.message.key), action.message] });
    case "unsent":
      return { ...before, pending: without(action.key) };
    case "answered": {
      const { message, end } = action;
      const items: Item[] = [
        ...before.items.filter((item) => item.kind !== "end" || item.end.id !== end.id),
        { kind: "user", ...message, unstored: true },
        { kind: "end", end, alone: true, local: true },
      ];
      return { ...before, items, pending: without(message.key) };
    }
  }
}

/** The tool's own diff is sent only live. After a reload, the arguments of a tool that writes files give one with no context. */
export function changeOf({ args, preview }: Call, profile?: ToolProfile) {
  if (!isRecord(args)) return;
  // An argument that looks like a diff, such as a command, is not one.
  if (preview && isDiff(preview) && !Object.values(args).includes(preview)) return preview;
  const marked = (mark: string, text: string) =>
    (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []).map((line) => mark + line);
  const { old_text, new_text, content } = args;
  if (profile?.kind !== "writes_files") return;
  if (typeof old_text === "string" && typeof new_text === "string") {
    return [...marked("-", old_text), ...marked("+", new_text)].join("\n");
  }
  return typeof content === "string" ? marked("+", content).join("\n") : undefined;
}
