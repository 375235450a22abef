// The server's JSON. Times are milliseconds since the epoch.

export type Outcome = "done" | "waiting" | "stopped" | "cancelled" | "failed";

export interface Me {
  user: string;
  roles: string[];
  admin: boolean;
  agent: string;
  version: string;
  limits: { max_body: number };
}

export interface Image {
  media_type: string;
  data: string;
}

export interface Part extends Partial<Image> {
  type: string;
  text?: string;
}

export interface Reason {
  kind: string;
  message: string;
  by?: string;
}

export interface Ask {
  by: string;
  reason: string;
  human_only?: boolean;
}

export interface Decision {
  approve: boolean;
  by: string;
  reason?: string;
}

export interface Approval {
  id: string;
  session: string;
  call: string;
  name: string;
  args: unknown;
  effects?: { reads?: string[]; writes?: string[]; hosts?: string[]; preview?: string };
  asks: Ask[];
  time: number;
  expires?: number | null;
}

export interface RunEnd {
  id: string;
  outcome: Outcome;
  text: string;
  reason?: Reason;
  approvals?: Approval[];
  steps: number;
  usage: Tokens;
}

export interface Session {
  id: string;
  updated: number;
  position: number;
  title: string | null;
  user: string | null;
  outcome: Outcome | null;
  running: boolean;
  /** Of a sub-agent's session. */
  parent?: string | null;
}

export interface SessionDetail extends Session {
  queued: { parts: Part[]; author?: string }[];
}

export interface Tokens {
  input: number | null;
  output: number | null;
  cache_read: number | null;
  cache_write: number | null;
}

export interface Total extends Tokens {
  calls: number;
  cost: number | null;
  partial: boolean;
}

export interface Usage {
  total: Total;
  by_day: (Total & { day: string })[];
  by_model: (Total & { model: string })[];
  by_session: (Total & { session: string })[];
  by_user: (Total & { user: string })[];
}

export interface Model {
  id: string;
  default: boolean;
  provider: string | null;
  name: string | null;
  context_window: number | null;
  price: { input: number; output: number; cache_read?: number | null; cache_write?: number | null } | null;
  fallback: string[];
  error: string | null;
}

export interface Extension {
  name: string;
  enabled: boolean;
  trust: string | null;
  source: string | null;
  locked: boolean;
  tools: string[];
  commands: string[];
  routes: { method: string; path: string; admin: boolean }[];
  pages: string[];
  channels: string[];
  calls: number;
  micros: number;
  failures: number;
}

export interface ExtensionDetail extends Extension {
  settings: Record<string, unknown>;
  effective: Record<string, unknown>;
  file: string | null;
}

export interface Hook {
  extension: string;
  priority: number;
  always: boolean;
  timeout_ms: number | null;
  calls: number;
  micros: number;
  max_micros: number;
  failures: number;
}

export interface Point {
  name: string;
  on_failure: string;
  hooks: Hook[];
}

export interface Failure {
  at: number;
  extension: string;
  point: string;
  kind: string;
  error: string;
  consequence: string;
  session: string | null;
}

export interface Extensions {
  loaded: number;
  error: string | null;
  warnings: string[];
  extensions: Extension[];
  points: Point[];
  failures: Failure[];
}

export interface LogLine {
  at: number;
  level: string;
  source: string;
  message: string;
}

export interface PageInfo {
  extension: string;
  name: string;
  title: string | null;
  category: string | null;
  icon: string | null;
  component: string | null;
  module: string | null;
  iframe: string | null;
}

export type RunEvent =
  | { type: "run_start"; id: string; resumed: boolean }
  | { type: "message"; author: string | null; extension: string | null; text: string; images: number; at: number }
  | { type: "text" | "thinking"; text: string }
  | { type: "discard" | "step_start" | "step_end" }
  | { type: "tool_call"; id: string; name: string; args: unknown; caller?: string }
  | { type: "tool_preview" | "tool_progress"; id: string; text: string }
  | { type: "tool_result"; id: string; name: string; content: string | Part[]; is_error: boolean; status: string }
  | ({ type: "decided"; approval: string } & Decision)
  | { type: "hook_failed"; extension: string; point: string; error: string; consequence: string }
  | ({ type: "run_end" } & RunEnd)
  | { type: "error"; error: { message: string } };
