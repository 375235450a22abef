import type {
  Entry, Event, Events, HookOptions, Host, Image, Incoming, Person, Points, Quoted, Scope, TimeLimit, ToolDeclaration,
  WakeParams, WakeResult,
} from "./generated.js";

export type * from "./generated.js";

type Awaitable<T> = T | PromiseLike<T>;
type JsonSchema = Record<string, unknown>;
type KeysOf<T> = T extends object ? keyof T : never;
/** TypeScript lets a function give more keys than its type has, and a misspelt key is a failure. */
type Exactly<Given, Wanted> = [Exclude<KeysOf<Awaited<Given>>, keyof Wanted>] extends [never]
  ? unknown
  : { unknownKey: Exclude<KeysOf<Awaited<Given>>, keyof Wanted> };
type Reply<P extends keyof Points> = Awaitable<Points[P]["reply"] | null | undefined | void>;
type Hook<P extends keyof Points, R> = ((event: Points[P]["event"]) => R) & Exactly<R, Points[P]["reply"]>;
type Own<Name> = Name extends keyof Points | keyof Events ? never : Name;

/** Hooks a point. Give nothing to pass. */
export function on<P extends keyof Points, R extends Reply<P>>(point: P, hook: Hook<P, R>): void;
export function on<P extends keyof Points, R extends Reply<P>>(point: P, options: HookOptions, hook: Hook<P, R>): void;
/** Observes an event, or with `"*"` all. Observers run one at a time, in order. */
export function on<E extends keyof Events>(event: E, observer: (event: Events[E]) => unknown): void;
export function on(event: "*", observer: (event: Event) => unknown): void;
/** The same for a point or an event that an extension defines. */
export function on<Name extends string>(name: Own<Name>, handler: (event: any) => unknown): void;
export function on<Name extends string>(name: Own<Name>, options: HookOptions, handler: (event: any) => unknown): void;

type Scalars = { string: string; number: number; integer: number; boolean: boolean };
type ShortType = `${keyof Scalars}${"" | "[]"}${"" | "?"}`;
type ValueOf<T> = T extends `${infer Inner}?` ? ValueOf<Inner> | undefined
  : T extends `${infer Item}[]` ? ValueOf<Item>[]
  : Scalars[T & keyof Scalars];
/** Like `{ text: "string", count: "integer?" }`; a JSON Schema; or a Standard JSON Schema, such as Zod's. */
export type Parameters = Record<string, ShortType> | { type: "object"; [key: string]: unknown } | { "~standard": object };
export type Args<P> = P extends { "~standard": { types?: { output: infer Output } | undefined } } ? Output
  : P extends { type: "object" } ? any
  : { -readonly [Name in keyof P]: ValueOf<P[Name]> };

/** What a call would touch. Paths start from the run's folder. */
export interface DeclaredEffects {
  reads?: string[];
  writes?: string[];
  hosts?: string[];
  open_network?: boolean;
  preview?: string;
  revision?: string;
}
export interface ToolOptions<A> extends Omit<ToolDeclaration, "name" | "description" | "parameters" | "effects"> {
  effects?: (args: A) => Awaitable<DeclaredEffects>;
}

/** Offers a tool, at any time. Give a text, `{ content, is_error }`, or any other value for its JSON. */
export function tool<const P extends Parameters>(name: string, description: string, parameters: P, run: (args: Args<P>) => unknown): void;
export function tool<const P extends Parameters>(
  name: string, description: string, parameters: P, options: ToolOptions<Args<P>>, run: (args: Args<P>) => unknown,
): void;
/** Takes a tool off offer. */
export function removeTool(name: string): Promise<void>;

/** A text to show, or also a `prompt` to send as the user's next message. */
export type CommandResult = string | number | { text?: string; prompt?: string } | null | undefined | void;
/** Adds `/name`. It gets the rest of the line. */
export function command(name: string, description: string, run: (rest: string) => Awaitable<CommandResult>): void;
export function command(
  name: string, description: string, options: { timeout?: TimeLimit }, run: (rest: string) => Awaitable<CommandResult>,
): void;

/** Gets every journal entry at least once, in batches. After an error a batch comes again. */
export function follow(follower: (followed: { session: string; entries: Entry[] }) => unknown): void;
/** Runs beside the handlers once the agent has started, for as long as it likes. */
export function background(work: () => unknown): void;
/** Runs on a server, each `"10m"` or by a cron line such as `"0 9 * * 1-5"`. */
export function schedule(name: string, when: string, run: (due: { name: string; due: number }) => unknown): void;

export interface HttpRequest {
  method: string;
  path: string;
  params: Record<string, string>;
  /** What follows the `?`, undecoded. */
  query: string;
  headers: Record<string, string>;
  body: Uint8Array;
  text: string;
  /** The body if that is JSON, and else null. */
  json: any;
  user: string;
  roles: string[];
}
type RouteHandler = (request: HttpRequest) => unknown;
/** A route of the server, behind the login. Give `{ status, headers, body }`, or only a body. */
export function route(method: string, path: string, handler: RouteHandler): void;
export function route(method: string, path: string, options: { admin?: boolean }, handler: RouteHandler): void;
/** A route with no login, which `permissions.webhooks` must list. Check its signature yourself. */
export function webhook(path: string, handler: RouteHandler): void;
export function webhook(path: string, options: { method?: string }, handler: RouteHandler): void;

/** A page of the console. */
export function page(
  name: string,
  options: { title?: string; category?: string; icon?: string; component?: string; module?: string; iframe?: string; admin?: boolean },
): void;
/** A live channel, for `host.broadcast`. A new subscriber first gets what `snapshot` gives. */
export function channel(
  name: string, options?: { admin?: boolean; snapshot?: (subscriber: { user: string; roles: string[] }) => unknown },
): void;
/** A point of the extension's own, for `host.dispatch`. */
export function definePoint(name: string, options?: { reply?: string[]; schema?: JsonSchema; on_failure?: "fail" | "skip" }): void;
/** An event of the extension's own, for `host.emit`. */
export function defineEvent(name: string, schema?: JsonSchema): void;

export interface Conversation {
  bot: string;
  id: string;
  is_group: boolean;
}
export interface Platform {
  max_chars: number;
  /** Give `{ retry: true }` if the platform cannot be reached just now. */
  send(reply: { conversation: Conversation; text?: string; reply_to?: string; image?: Image }): Awaitable<{ retry: true } | void>;
  /** Waits for news and passes it to `receive`. A server calls it again and again. */
  poll?(): unknown;
  download?(wanted: { conversation: Conversation; source: string }): Awaitable<Uint8Array | ArrayBuffer>;
  quoted?(wanted: { conversation: Conversation; id: string }): Awaitable<Quoted>;
}
/** A chat platform, named after the extension. */
export function chat(platform: Platform): {
  receive(conversation: Conversation, news: { message?: Incoming; poke?: { by: Person; time: number }; recall?: string }): Promise<void>;
};

/** The `[ext.NAME]` table. With defaults, an unknown key or another type is an error. */
export function config(): Record<string, any>;
export function config<T extends object>(defaults: T): T;

/** Stored values, for the session (the default), the user or the whole agent. */
export const state: {
  get(key: string, scope?: Scope): Promise<any>;
  set(key: string, value: unknown, scope?: Scope): Promise<void>;
  remove(key: string, scope?: Scope): Promise<void>;
  keys(scope?: Scope): Promise<string[]>;
  /** Stores and gives `change(old value or null)`. It runs again if another writer came between. */
  update<T>(key: string, change: (old: any) => Awaitable<T>, scope?: Scope): Promise<T>;
};
/** Every callback. Give its values in order, or one object with their names. */
export const host: Host;
export const wake: Host["wake"] & ((text: string, options: Omit<WakeParams, "text">) => Promise<WakeResult>);
/** Tenon refused a callback. `code` is the protocol's. */
export class HostError extends Error {
  code: number;
}
/** Aborted when nobody waits for the current request any more. */
export function signal(): AbortSignal;
/** Serves until Tenon ends. Call it yourself only if your `command` is not `node FILE`. */
export function serve(): Promise<void>;
