// Tenon extensions in TypeScript and JavaScript. `index.d.ts` describes each function.

import { answerStart, call, runUnanswered, start, then } from "./connection.mjs";
import { PARAMETERS } from "./tables.mjs";

export { HostError, signal } from "./connection.mjs";

// The parameter by which a request names its handler, where that is not `name`.
const HANDLER_KEYS = { http: "route", snapshot: "channel" };
const REGISTERING_MS = 5000;

const declaration = { tools: [] };
const handlers = new Map();
const observers = new Map();
let isServing = false;

const isPlainObject = (value) => value != null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
const hasOnly = (object, keys) => Object.keys(object).every((key) => keys.includes(key));
const base64 = (bytes) => Buffer.from(bytes).toString("base64");

function checkInTime() {
  if (isServing) throw new Error("only tools can be added later: register this at the top level");
}

function declare(kind, entry) {
  checkInTime();
  (declaration[kind] ??= []).push(entry);
}

function handle(method, name, handler) {
  const key = `${method} ${name}`;
  if (handlers.has(key) && !isServing) throw new Error(`there are two handlers for \`${key.trim()}\``);
  handlers.set(key, handler);
}

/** The last arguments of `on` and its like: `[options], handler`. */
function split(rest) {
  const [options, handler] = rest.length === 1 ? [{}, rest[0]] : rest;
  if (typeof handler !== "function") throw new TypeError("the last argument must be the handler");
  return [options, handler];
}

export function on(name, ...rest) {
  const [options, handler] = split(rest);
  // Tenon knows which of the two a name is, so the handler is ready for both.
  const number = String(declaration.on?.length ?? 0);
  declare("on", { ...options, point: name, name: number });
  observers.set(name, [...(observers.get(name) ?? []), handler]);
  handle("hook", number, ({ event }) => then(handler(event), checkedReply));
}

/** As JSON, an Error or a Map would be an empty reply, which passes. */
function checkedReply(reply) {
  if (reply instanceof Object && !isPlainObject(reply)) throw new TypeError("a reply is an object with the point's keys");
  return reply;
}

function schemaOf(parameters) {
  const standard = parameters["~standard"];
  if (standard && !standard.jsonSchema) throw new TypeError("this library gives no JSON Schema: convert it first");
  if (standard) return standard.jsonSchema.input({ target: "draft-2020-12" });
  if (parameters.type === "object") return parameters;
  const schema = { type: "object", properties: {}, required: [] };
  for (const [name, kind] of Object.entries(parameters)) {
    const [, type, isList, isOptional] = /^(string|number|integer|boolean)(\[\])?(\?)?$/.exec(kind) ?? [];
    if (!type) throw new TypeError(`the parameter \`${name}\` needs a type such as "string", "integer?" or "string[]"`);
    schema.properties[name] = isList ? { type: "array", items: { type } } : { type };
    if (!isOptional) schema.required.push(name);
  }
  return schema;
}

/** A library's schema has defaults, conversions and checks that its JSON Schema lacks. */
async function parsed(parameters, args) {
  if (!parameters["~standard"]?.validate) return args;
  const { value, issues } = await parameters["~standard"].validate(args);
  if (!issues) return value;
  const place = ({ path = [] }) => path.map((part) => part.key ?? part).join(".") || "arguments";
  throw new TypeError(issues.map((issue) => `${place(issue)}: ${issue.message}`).join("; "));
}

function output(result) {
  if (result == null || typeof result === "string") return { content: result ?? "" };
  const isCalled = isPlainObject(result) && "status" in result && "is_error" in result;
  const isOutput = result.content !== undefined && (isCalled || hasOnly(result, ["content", "is_error"]));
  return isOutput ? { content: result.content, is_error: result.is_error } : { content: JSON.stringify(result) };
}

async function replaceTool(name, replacement) {
  declaration.tools = [...declaration.tools.filter((it) => it.name !== name), ...replacement];
  if (isServing) await call("tools_changed", { tools: declaration.tools });
}

export function tool(name, description, parameters, ...rest) {
  const [{ effects, ...options }, handler] = split(rest);
  handle("tool", name, async ({ args }) => output(await handler(await parsed(parameters, args))));
  if (effects) handle("effects", name, async ({ args }) => effects(await parsed(parameters, args)));
  return replaceTool(name, [{ ...options, name, description, parameters: schemaOf(parameters), effects: !!effects }]);
}

export function removeTool(name) {
  return replaceTool(name, []);
}

export function command(name, description, ...rest) {
  const [options, handler] = split(rest);
  declare("commands", { ...options, name, description });
  handle("command", name, async ({ args }) => {
    const reply = await handler(args);
    return reply == null || isPlainObject(reply) ? reply : String(reply);
  });
}

const withoutResult = (handler) => async (params) => void (await handler(params));

export function follow(handler) {
  checkInTime();
  declaration.follow = true;
  handle("follow", "", withoutResult(handler));
}

export function background(work) {
  on("loaded", () => void runUnanswered("background", undefined, work));
}

export function schedule(name, when, handler) {
  declare("schedules", { name, when });
  handle("schedule", name, withoutResult(handler));
}

function request({ body, body_base64, ...rest }) {
  const bytes = body_base64 ? Buffer.from(body_base64, "base64") : Buffer.from(body);
  const text = body ?? bytes.toString();
  try {
    return { ...rest, body: bytes, text, json: JSON.parse(text) };
  } catch {
    return { ...rest, body: bytes, text, json: null };
  }
}

function response(result) {
  if (result == null) return { status: 204 };
  const hasKeys = isPlainObject(result) && Object.keys(result).length && hasOnly(result, ["status", "headers", "body"]);
  const { body, ...head } = hasKeys && Number.isInteger(result.status ?? 200) ? result : { body: result };
  return body instanceof Uint8Array ? { ...head, body_base64: base64(body) } : { ...head, body };
}

export function route(method, path, ...rest) {
  const [options, handler] = split(rest);
  declare("routes", { ...options, method, path });
  handle("http", `${method} ${path}`, async (params) => response(await handler(request(params))));
}

export function webhook(path, ...rest) {
  const [{ method = "POST", ...options }, handler] = split(rest);
  route(method, path, { ...options, webhook: true }, handler);
}

export function page(name, options) {
  declare("pages", { ...options, name });
}

export function channel(name, { snapshot, ...options } = {}) {
  declare("channels", { ...options, name, snapshot: !!snapshot });
  if (snapshot) handle("snapshot", name, snapshot);
}

export function definePoint(name, options) {
  declare("points", { ...options, name });
}

export function defineEvent(name, schema) {
  declare("emits", { name, schema });
}

export function chat({ send, poll, download, quoted, ...options }) {
  checkInTime();
  declaration.chat = { ...options, poll: !!poll };
  handle("chat_send", "", send);
  if (poll) handle("chat_poll", "", withoutResult(poll));
  if (download) handle("chat_download", "", async (params) => base64(await download(params)));
  if (quoted) handle("chat_quoted", "", quoted);
  return { receive: (conversation, news) => call("chat_receive", { ...news, conversation }) };
}

export function config(defaults) {
  const table = start?.params.config ?? {};
  const kind = (value) => (Array.isArray(value) ? "array" : typeof value);
  for (const [key, value] of Object.entries(defaults ? table : {})) {
    if (!Object.hasOwn(defaults, key)) {
      throw new Error(`unknown key \`${key}\` in its settings, which are: ${Object.keys(defaults).join(", ")}`);
    }
    if (defaults[key] != null && kind(value) !== kind(defaults[key])) {
      throw new TypeError(`the setting \`${key}\` must be ${kind(defaults[key])}, not ${kind(value)}`);
    }
  }
  return { ...defaults, ...table };
}

function callback(method) {
  return (...values) => {
    if (isPlainObject(values[0])) return call(method, values[0]);
    const names = PARAMETERS[method] ?? [];
    if (values.length > names.length) throw new TypeError(`\`${method}\` takes at most ${names.length} values`);
    return call(method, Object.fromEntries(values.map((value, index) => [names[index], value])));
  };
}

// With a `then`, `await` would take it for a promise.
const isMethod = (name) => typeof name === "string" && name !== "then";
export const host = new Proxy({}, { get: (_, name) => (isMethod(name) ? callback(name) : undefined) });
export const wake = (...values) =>
  isPlainObject(values[1]) ? host.wake({ ...values[1], text: values[0] }) : host.wake(...values);

export const state = {
  get: (key, scope) => host.state_get({ key, scope }),
  set: (key, value, scope) => host.state_set({ key, value, scope }),
  remove: (key, scope) => host.state_remove({ key, scope }),
  keys: (scope) => host.state_keys({ scope }),
  async update(key, change, scope) {
    for (;;) {
      const old = await host.state_get({ key, scope });
      // A copy, since `change` may work in place.
      const value = await change(structuredClone(old));
      if (await host.state_swap({ key, old, new: value, scope })) return value;
    }
  },
};

function answer(method, params) {
  const handler = handlers.get(`${method} ${params[HANDLER_KEYS[method] ?? "name"] ?? ""}`);
  if (!handler) throw new Error(`the extension has no handler for \`${method}\``);
  return handler(params);
}

export async function serve() {
  // A `main()` that is not awaited registers late, and its guards must not be left out.
  const deadline = Date.now() + REGISTERING_MS;
  while (Object.keys(declaration).length === 1 && !declaration.tools.length) {
    if (Date.now() > deadline) throw new Error("it registers nothing");
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  if (isServing) return;
  isServing = true;
  answerStart(declaration, answer, (name) => [...(observers.get(name) ?? []), ...(observers.get("*") ?? [])]);
}
