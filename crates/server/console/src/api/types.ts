// Generated from the server's Rust types by `TENON_UPDATE=1 cargo test -p tenon-server`. Do not edit.
// Times are milliseconds since the epoch.

export type Act = {
  extension: string;
  point: string;
  verdict: Verdict;
  keys: string[];
  reason: string | null;
  call: string | null;
  skipped: string[];
  tokens: number | null;
  pieces: number | null;
  micros: number | null;
  failure: FailureKind | null;
  consequence: string | null;
};

export type ApprovalDetail = {
  id: string;
  session: string;
  call: string;
  name: string;
  args: unknown;
  effects: Effects;
  asks: Ask[];
  time: number;
  expires?: number | null;
  question?: UserQuestion | null;
  command?: WaitingCommand | null;
  user: string;
  approver: Approver;
  may_approve: boolean;
  always: string[];
};

export type ApprovalRequest = {
  id: string;
  session: string;
  call: string;
  name: string;
  args: unknown;
  effects: Effects;
  asks: Ask[];
  time: number;
  expires?: number | null;
  question?: UserQuestion | null;
  command?: WaitingCommand | null;
};

export type Approver = "user" | "admin";

export type Ask = {
  by: string;
  reason: string;
  human_only: boolean;
  user_may_answer?: boolean;
  dangerous?: boolean;
  always?: string[];
};

export type Audience = "admins" | "everyone";

export type Call = {
  id: string;
  name: string;
  args: unknown;
  provider_id?: string | null;
  opaque?: Opaque | null;
  malformed?: string | null;
};

export type CallStatus =
  | "ran"
  | "withheld"
  | "denied"
  | "hook_failed"
  | "invalid"
  | "unknown_tool"
  | "needs_approval"
  | "cancelled"
  | "aborted"
  | "superseded"
  | "unknown_outcome";

export type Cancelled = { cancelled: boolean };

export type Change = { path: string; before: unknown; after: unknown };

export type Changes = "nothing" | "elsewhere" | "destroys" | "spends";

export type CommandInfo = { name: string; description: string; extension: string };

export type Content = string | Part[];

export type Cut = "length" | "filter" | "stopped";

export type DayTotal = {
  calls: number;
  input: number | null;
  output: number | null;
  cache_read: number | null;
  cache_write: number | null;
  cost: number | null;
  partial: boolean;
  uncounted: number;
  unpriced: number;
  day: string;
};

export type Decided = {
  approve: boolean;
  by: string;
  reason?: string | null;
  time: number;
  answer?: string | null;
  type: "decided";
  approval: string;
};

export type Decision = { approve: boolean; by: string; reason?: string | null; time: number; answer?: string | null };

export type Effects = {
  reads: string[];
  writes: string[];
  hosts: string[];
  open_network?: boolean;
  confined?: boolean;
  preview?: string | null;
  revision?: string | null;
};

export type ErrorBody = { error: ErrorDetail };

export type ErrorDetail = { code: string; type: string; message: string };

export type Extension = {
  name: string;
  enabled: boolean;
  trust: Trust;
  summary: string | null;
  source: string | null;
  locked: boolean;
  tools: string[];
  commands: string[];
  routes: Route[];
  pages: string[];
  channels: string[];
  calls: number;
  micros: number;
  failures: number;
};

export type ExtensionTotal = {
  extension: string;
  verdicts: Record<string, number>;
  skipped: number;
  calls: number;
  rebases: number;
  entries: number;
  tokens: number;
  micros: number;
};

export type ExtensionWithSettings = {
  name: string;
  enabled: boolean;
  trust: Trust;
  summary: string | null;
  source: string | null;
  locked: boolean;
  tools: string[];
  commands: string[];
  routes: Route[];
  pages: string[];
  channels: string[];
  calls: number;
  micros: number;
  failures: number;
  settings: Record<string, unknown>;
  effective: Record<string, unknown>;
  file: string | null;
  version: string;
  overridden: string[];
  schema: unknown;
};

export type Extensions = {
  generation: number;
  loaded: number;
  error: string | null;
  warnings: string[];
  extensions: Extension[];
  points: Point[];
  failures: Failure[];
};

export type Failure = {
  at: number;
  extension: string;
  point: string;
  kind: FailureKind;
  error: string;
  consequence: string;
  call?: string | null;
  session: string | null;
};

export type FailureKind = "error" | "panic" | "timeout" | "invalid_reply";

export type Hook = {
  extension: string;
  priority: number;
  always: boolean;
  timeout_ms: number | null;
  calls: number;
  micros: number;
  max_micros: number;
  failures: number;
};

export type HookFailed = {
  extension: string;
  point: string;
  kind: FailureKind;
  error: string;
  consequence: string;
  call?: string | null;
};

export type Image = { media_type: string; data: string };

export type Limits = { max_body: number; max_runs: number; max_runs_per_user: number; requests_per_minute: number };

export type LogLine = { at: number; level: string; source: string; message: string };

export type Me = {
  user: string;
  roles: string[];
  admin: boolean;
  agent: string;
  version: string;
  model: string;
  limits: Limits;
};

export type Message = {
  role: Role;
  parts: Part[];
  author?: string | null;
  extension?: string | null;
  source?: Source | null;
};

export type ModelError = { kind: ModelErrorKind; message: string; status?: number | null; retry_after_ms?: number | null };

export type ModelErrorKind =
  | "overflow"
  | "auth"
  | "quota"
  | "not_found"
  | "invalid_request"
  | "refused"
  | "protocol"
  | "rate_limit"
  | "overloaded"
  | "server"
  | "network"
  | "timeout"
  | "incomplete"
  | "other";

export type ModelTotal = {
  calls: number;
  input: number | null;
  output: number | null;
  cache_read: number | null;
  cache_write: number | null;
  cost: number | null;
  partial: boolean;
  uncounted: number;
  unpriced: number;
  model: string;
};

export type Node = { position: number; at: number; children?: Node[] } & (
  | {
    type: "run";
    number: number;
    id: string;
    agent: string;
    user: string;
    model: string;
    outcome: Outcome | null;
  }
  | { type: "step"; number: number }
  | { type: "call"; id: string; name: string; args: unknown; caller: string | null }
  | { type: "message"; from: string; is_extension: boolean; text: string; images: number }
  | { type: "reply"; text: string; cut: Cut | null }
  | UsageRecord & { type: "usage" }
  | Act & { type: "hook" }
  | { type: "arguments"; changes: Change[] }
  | { type: "value"; point: string; value: unknown }
  | { type: "child"; agent: string; session: string }
  | { type: "recheck" }
  | { type: "approval"; id: string; asks: Ask[]; question?: boolean; expired?: boolean }
  | { type: "decision"; approval: string; decision: Decision; waited_millis: number }
  | {
    type: "result";
    status: CallStatus;
    is_error: boolean;
    by: string | null;
    source?: Source | null;
    excerpt: string;
    tokens: number;
    micros: number | null;
  }
  | { type: "rebase"; extension: string; replaced: number; messages: number; tokens: number }
  | { type: "fork"; from: string; messages: number }
  | { type: "entry"; extension: string; kind: string; data: unknown }
  | { type: "resumed"; error: Reason | null }
  | {
    type: "end";
    outcome: Outcome;
    reason: Reason | null;
    text: string;
    approvals: string[];
    millis: number | null;
  });

export type Notice = { extension: string; session: string; text: string };

export type Opaque = { provider: string; data: unknown };

export type Outcome = "done" | "waiting" | "stopped" | "cancelled" | "failed";

export type Page = {
  extension: string;
  name: string;
  title: string;
  category: string | null;
  icon: string | null;
  component: string | null;
  module: string | null;
  iframe: string | null;
  version: string;
};

export type Part =
  | { type: "text"; text: string }
  | Image & { type: "image" }
  | { type: "thinking"; text: string; signature?: Opaque | null }
  | Call & { type: "call" }
  | ToolResult & { type: "result" }
  | Opaque & { type: "opaque" };

export type Point = { name: string; on_failure: string; hooks: Hook[] };

export type Preset = {
  id: string;
  default: boolean;
  provider: string | null;
  name: string | null;
  context_window: number | null;
  price: Price | null;
  fallback: string[];
  error: string | null;
};

export type Price = {
  input: number | null;
  output: number | null;
  cache_read: number | null;
  cache_write: number | null;
};

export type QuestionKind = "confirm" | "choose" | "text";

export type Reason = { kind: ReasonKind; message: string; by?: string | null; detail?: string | null };

export type ReasonKind =
  | "rejected"
  | "ignored"
  | "answered"
  | "queued"
  | "suppressed"
  | "cut"
  | "schema"
  | "stopped"
  | "aborted"
  | "hook_failed"
  | "step_limit"
  | "denial_limit"
  | "go_on_limit"
  | "retry_limit"
  | "resume_limit"
  | "superseded"
  | "model"
  | "store"
  | "panic"
  | "error";

export type Returns = "document" | "matches";

export type Role = "user" | "assistant" | "tool";

export type Route = { method: string; path: string; admin: boolean; webhook: boolean };

export type RunEnd = {
  id: string;
  session: string;
  outcome: Outcome;
  text: string;
  attachments?: Part[];
  reason?: Reason | null;
  approvals?: ApprovalRequest[];
  steps: number;
  usage: Usage;
};

export type RunOptions = {
  user: string;
  roles: string[];
  channel?: string | null;
  channel_message?: unknown;
  folder?: string | null;
  model?: string | null;
  reasoning_effort?: string | null;
  tools?: string[] | null;
  max_steps?: number | null;
  output_schema?: unknown;
  typed_lines?: number | null;
  attended?: boolean;
  metadata: Record<string, unknown>;
};

export type Session = {
  id: string;
  created: number;
  updated: number;
  position: number;
  title: string;
  run: string | null;
  agent: string | null;
  user: string | null;
  model?: string | null;
  folder: string | null;
  parent?: string | null;
  outcome: Outcome | null;
  approvals: ApprovalRequest[];
  running: boolean;
  owner: string | null;
  snippet?: string | null;
};

export type SessionEvent =
  | { type: "run_start"; id: string; session: string; resumed: boolean }
  | {
    type: "message";
    author: string | null;
    extension: string | null;
    text: string;
    images: number;
    at: number;
  }
  | { type: "step_start"; step: number }
  | { type: "text"; text: string }
  | { type: "thinking"; text: string }
  | { type: "discard"; reason: string }
  | { type: "step_end"; step: number }
  | { type: "tool_call"; id: string; name: string; args: unknown; caller?: string | null }
  | { type: "tool_preview"; id: string; text: string }
  | { type: "tool_progress"; id: string; text: string }
  | ToolResult & { type: "tool_result" }
  | ApprovalRequest & { type: "approval_needed" }
  | Notice & { type: "user_notice" }
  | Notice & { type: "status_line" }
  | HookFailed & { type: "hook_failed" }
  | UsageRecord & { type: "usage" }
  | RunEnd & { type: "run_end" }
  | Decided;

export type SessionTotal = {
  calls: number;
  input: number | null;
  output: number | null;
  cache_read: number | null;
  cache_write: number | null;
  cost: number | null;
  partial: boolean;
  uncounted: number;
  unpriced: number;
  session: string;
};

export type Source = "user" | "trusted" | "project" | "model" | "mixed" | "outside";

export type Spent = {
  model: string;
  purpose: string;
  attempts: number;
  failures: number;
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
  cost: number | null;
  millis: number;
};

export type StreamError = ErrorBody & { type: "error" };

export type Timeline = { nodes: Node[]; extensions: ExtensionTotal[]; spent: Spent[] };

export type ToolKind = "reads_files" | "writes_files" | "runs_commands" | "reaches_outside" | "other";

export type ToolProfile = {
  kind: ToolKind;
  title?: string | null;
  summary?: string | null;
  returns?: Returns | null;
  audience?: Audience | null;
  source?: Source | null;
  changes?: Changes | null;
  targets?: string[];
  full_name?: string | null;
  sub_agent?: string | null;
};

export type ToolResult = {
  id: string;
  name: string;
  content: Content;
  is_error: boolean;
  status: CallStatus;
  provider_id?: string | null;
  source?: Source | null;
};

export type Total = {
  calls: number;
  input: number | null;
  output: number | null;
  cache_read: number | null;
  cache_write: number | null;
  cost: number | null;
  partial: boolean;
  uncounted: number;
  unpriced: number;
};

export type Trust = "observe" | "contribute" | "intercept";

export type Usage = {
  input: number | null;
  output: number | null;
  cache_read: number | null;
  cache_write: number | null;
};

export type UsageRecord = {
  model: string;
  provider: string;
  name: string;
  purpose: string;
  user: string;
  usage: Usage;
  price?: Price | null;
  cost?: number | null;
  error?: ModelError | null;
  broke_off?: boolean;
  millis: number;
};

export type UsageReport = {
  today: string;
  utc_offset: string;
  total: Total;
  by_day: DayTotal[];
  by_model: ModelTotal[];
  by_session: SessionTotal[];
  by_user: UserTotal[];
};

export type UserQuestion = { kind: QuestionKind; text: string; choices?: string[]; url?: string | null };

export type UserTotal = {
  calls: number;
  input: number | null;
  output: number | null;
  cache_read: number | null;
  cache_write: number | null;
  cost: number | null;
  partial: boolean;
  uncounted: number;
  unpriced: number;
  user: string;
};

export type Verdict =
  | "passed"
  | "added"
  | "rewrote"
  | "kept_going"
  | "finished"
  | "asked"
  | "asked_person"
  | "approved"
  | "answered"
  | "withheld"
  | "ignored"
  | "invalid"
  | "failed"
  | "denied"
  | "stopped";

export type WaitingCommand = { line: string; options: RunOptions };

export type WholeSession = {
  id: string;
  created: number;
  updated: number;
  position: number;
  title: string;
  run: string | null;
  agent: string | null;
  user: string | null;
  model?: string | null;
  folder: string | null;
  parent?: string | null;
  outcome: Outcome | null;
  approvals: ApprovalRequest[];
  running: boolean;
  owner: string | null;
  snippet?: string | null;
  messages: Message[];
  queued: Message[];
};
