// A session's events, folded into what the chat page shows.

import { isRecord } from "../api/client";
import type { Positioned } from "../api/stream";
import type { ApprovalRequest, Decision, ModelError, Part, RunEnd, ToolProfile } from "../api/types";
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
  | { kind: "text" | "thinking"; text: string; draft: boolean; step: number }
  | { kind: "notice"; extension: string; text: string }
  /** From here on, another model answers. */
  | { kind: "model"; model: string }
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
  /** The server has not confirmed it yet. */
  sending?: boolean;
}

/** The event of the extension `retry`, which the server's types do not have. */
interface Retrying {
  type: "retrying";
  wait_ms: number;
  error: ModelError;
}

export interface Conversation {
  items: Item[];
  pending: Pending[];
  approvals: ApprovalRequest[];
  position: number;
  /** The latest run's id, and whether it is going. */
  run?: string;
  running: boolean;
  /** How many steps the session has ended. */
  steps: number;
  /** The preset that answered last. */
  model?: string;
  /** Why the run's last model call failed, and when the next is made. */
  modelFailure?: { error: ModelError; until?: number };
  /** Each extension's part of the status line. */
  status: Record<string, string>;
  /** Where the author of each message stands in the journal. */
  authors: { author: string | null; position: number }[];
}

export const EMPTY: Conversation = { items: [], pending: [], approvals: [], position: 0, running: false, steps: 0, status: {}, authors: [] };

export type Action =
  | { type: "events"; events: Positioned[] }
  | { type: "sent"; message: Pending }
  | { type: "confirmed" | "unsent"; key: string }
  /** It was in the session's queue when the page was loaded. */
  | { type: "queued"; message: Pending }
  /** An `input` hook or a command took the message or the answer, so the journal has at most the end. */
  | { type: "answered"; message?: Pending; end: RunEnd };

/** The start of the key of a message that this page did not send. */
export const QUEUED = "queued-";

const MOST_PROGRESS = 20_000;
const isDraft = (item: Item) => "draft" in item && item.draft;

function changeCall({ items }: Conversation, id: string | undefined, change: (call: Call) => Partial<Call>) {
  const index = items.findLastIndex((item) => item.kind === "call" && item.id === id);
  const call = items[index];
  if (call?.kind === "call") items[index] = { ...call, ...change(call) };
  return call !== undefined;
}

function ask(state: Conversation, request: ApprovalRequest) {
  state.approvals = [...state.approvals.filter(({ id }) => id !== request.id), request];
}

/** A `deliver` hook may have changed the last step's text, or kept it back. */
function deliver(state: Conversation, text: string) {
  const isAnswer = (item: Item) => item.kind === "text" && item.step >= state.steps - 1;
  const at = state.items.findIndex(isAnswer);
  state.items = state.items.filter((item) => !isAnswer(item));
  const answer: Item = { kind: "text", text, draft: false, step: state.steps - 1 };
  if (text) state.items.splice(at < 0 ? state.items.length : at, 0, answer);
}

function finish(state: Conversation, end: RunEnd) {
  if (state.items.some((item) => item.kind === "end" && item.local && item.end.id === end.id)) return;
  const alone = end.id !== state.run;
  if (!alone) {
    state.running = false;
    state.modelFailure = undefined;
    state.approvals = end.approvals ?? [];
    state.items = state.items.map((item) => (isDraft(item) ? { ...item, draft: false } : item));
    for (const { call, effects } of state.approvals) changeCall(state, call, () => ({ preview: effects.preview }));
    if (end.outcome === "done" && (end.text || end.reason?.kind === "suppressed")) deliver(state, end.text);
    // What was streamed and never stored is no part of a later step.
    if (end.outcome !== "waiting" && end.outcome !== "failed") state.steps += 1;
  }
  if (end.outcome !== "waiting") state.items.push({ kind: "end", end, alone });
}

/** Changes `state`, which is the caller's own copy, but none of its items: those are replaced. */
function apply(state: Conversation, event: Positioned["event"] | Retrying) {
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
      state.modelFailure = undefined;
      // A step has one text and one thinking, whatever comes between their pieces.
      const at = items.findLastIndex((item) => item.kind === event.type);
      const last = items[at];
      if (last?.kind === event.type && last.draft) return (items[at] = { ...last, text: last.text + event.text });
      return items.push({ kind: event.type, text: event.text, draft: true, step: state.steps });
    }
    case "usage": {
      if (event.purpose !== "step") return;
      state.modelFailure = event.error ? { ...state.modelFailure, error: event.error } : undefined;
      if (event.error || event.model === state.model) return;
      const at = items.findLastIndex((item) => !isDraft(item)) + 1;
      if (state.model) items.splice(at, 0, { kind: "model", model: event.model });
      return (state.model = event.model);
    }
    case "retrying":
      return (state.modelFailure = { error: event.error, until: Date.now() + event.wait_ms });
    case "user_notice":
      return items.push({ kind: "notice", extension: event.extension, text: event.text });
    case "status_line":
      return (state.status = { ...state.status, [event.extension]: event.text });
    case "approval_needed":
      return ask(state, event);
    case "discard":
      return (state.items = items.filter((item) => !isDraft(item)));
    case "step_end":
      state.steps += 1;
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
  const without = (key?: string) => before.pending.filter((message) => message.key !== key);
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
    case "queued": {
      const { author, text } = action.message;
      const isKnown = before.pending.some((own) => !own.key.startsWith(QUEUED) && own.author === author && own.text === text);
      return isKnown ? before : reduce(before, { type: "sent", message: action.message });
    }
    case "confirmed": {
      const confirm = (message: Pending) => (message.key === action.key ? { ...message, sending: false } : message);
      return { ...before, pending: before.pending.map(confirm) };
    }
    case "unsent":
      return { ...before, pending: without(action.key) };
    case "answered": {
      const { message, end } = action;
      const items = before.items.filter((item) => item.kind !== "end" || !end.id || item.end.id !== end.id);
      if (message) items.push({ kind: "user", ...message, unstored: true });
      if (end.outcome !== "waiting") items.push({ kind: "end", end, alone: true, local: true });
      return { ...before, items, pending: without(message?.key) };
    }
  }
}

/** Where the journal has no diff, the arguments of a tool that writes files give one with no context. */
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
