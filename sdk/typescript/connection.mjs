// JSON-RPC with Tenon, on the standard streams.

import { AsyncLocalStorage } from "node:async_hooks";
import { writeSync } from "node:fs";
import { Socket } from "node:net";
import { basename } from "node:path";
import { Readable } from "node:stream";

const LONGEST_LINE = 16 << 20;
const MOST_WAITING_EVENTS = 10_000;
const FAILED = -32000;
const SUSPENDED = -32003;
const QUESTIONS = ["confirm", "choose", "ask_text"];
const OWN_FOLDER = new URL(".", import.meta.url).href;

/** What is being served: `{ token, id?, openQuestions? }`. */
export const serving = new AsyncLocalStorage();
const callbacks = new Map();
const requests = new Map();
const events = [];
const pings = [];
let lastCallback = 0;
let handlers;

export class HostError extends Error {
  name = "HostError";

  constructor(message, code = FAILED) {
    super(message);
    this.code = code;
  }
}

/** Logs the stack, and gives one line with the last place in the extension's own code. */
export function describe(error) {
  console.error(error);
  if (!(error instanceof Error)) return String(error);
  const places = String(error.stack).match(/file:\/\/\S+?:\d+/g) ?? [];
  const own = places.find((place) => !place.startsWith(OWN_FOLDER) && !place.includes("/node_modules/"));
  return `${error.name}: ${error.message}${own ? ` (${decodeURIComponent(basename(own))})` : ""}`;
}

function send(message) {
  let line = JSON.stringify({ jsonrpc: "2.0", ...message });
  // Half of a surrogate pair is not Unicode, and Tenon would refuse the line.
  if (line.includes("\\ud")) line = line.replace(/(\\\\)|\\ud[89a-f]../g, (_, backslash) => backslash ?? "\ufffd");
  // The first newline ends whatever a child process has left on the stream.
  const bytes = Buffer.from(`\n${line}\n`);
  if (bytes.length > LONGEST_LINE) throw new RangeError(`it is over ${LONGEST_LINE >> 20} MiB as JSON`);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(1, bytes, written);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
  }
}

export function fail(id, why) {
  requests.delete(id);
  send({ id, error: { code: FAILED, message: why.slice(0, 100_000) } });
}

function reportFailure(work, why) {
  send({ method: "report_failure", params: { work, message: why.slice(0, 8000) } });
}

/** Runs a handler that has no request to fail. */
export async function runUnanswered(work, token, handler) {
  try {
    await serving.run({ token }, handler);
  } catch (error) {
    reportFailure(work, describe(error));
  }
}

export async function call(method, params) {
  if (!start) throw new HostError("only Tenon can start an extension: try `tenon ext check FILE`");
  const request = serving.getStore() ?? {};
  const id = ++lastCallback;
  if (QUESTIONS.includes(method)) (request.openQuestions ??= new Set()).add(id);
  send({ id, method, params: { ...params, token: request.token } });
  const { result, error } = await new Promise((resolve) => callbacks.set(id, resolve));
  request.openQuestions?.delete(id);
  if (!error) return result;
  if (error.code !== SUSPENDED) throw new HostError(error.message, error.code);
  // A question waits for a person. The handler stops here, where no `catch` can take it for an answer.
  if (requests.has(request.id)) fail(request.id, "Suspended");
  return new Promise(() => {});
}

/** Aborted when nobody waits for the current request any more. */
export function signal() {
  const request = serving.getStore() ?? {};
  request.controller ??= new AbortController();
  if (request.isCancelled) request.controller.abort();
  return request.controller.signal;
}

/** Converts what a handler gave. A plain handler stays free of promises, which cost more than it does. */
export function then(result, convert) {
  return typeof result?.then === "function" ? Promise.resolve(result).then(convert) : convert(result);
}

function serveRequest({ id, method, params }) {
  const request = { id, token: params.token };
  requests.set(id, request);
  const onResult = (result) => {
    // A promise is truthy, so it would pass for a yes.
    if (request.openQuestions?.size) throw new Error("it ended before its question was answered: write `await`");
    if (requests.has(id)) send({ id, result: result ?? null });
    requests.delete(id);
  };
  const onError = (error) => fail(id, request.isCancelled ? "Cancelled" : describe(error));
  try {
    then(serving.run(request, handlers.answer, method, params), onResult)?.catch(onError);
  } catch (error) {
    onError(error);
  }
}

function cancel(request) {
  request.isCancelled = true;
  request.controller?.abort();
}

function queueEvent(params) {
  if (events.length < MOST_WAITING_EVENTS) events.push(params);
  else if (events.at(-1).name === "missed") events.at(-1).event.count += 1;
  else events.push({ name: "missed", event: { type: "missed", count: 1, run: null } });
  if (events.length === 1) serveEvents();
}

// One at a time, in order. Each stays in the queue while it is served.
async function serveEvents() {
  while (events.length) {
    const { name, event, token } = events[0];
    for (const handler of handlers.observers(name)) await runUnanswered(name, token, () => handler(event));
    events.shift();
  }
  answerPings();
}

// Before it ends, Tenon pings to wait for its events.
function answerPings() {
  while (pings.length && !events.length) send({ id: pings.pop(), result: null });
}

function take(message) {
  const { id, method, params } = message;
  if (method === undefined) {
    callbacks.get(id)(message);
    callbacks.delete(id);
  } else if (method === "event") {
    queueEvent(params);
  } else if (method === "cancel") {
    if (requests.has(params.id)) cancel(requests.get(params.id));
  } else if (method === "ping") {
    pings.push(id);
    answerPings();
  } else if (id !== undefined) {
    serveRequest(message);
  }
}

function onUncaught(error) {
  const why = describe(error);
  const id = serving.getStore()?.id;
  if (requests.has(id)) fail(id, why);
  // Its text stays in the log, since it may quote what a later hook redacts.
  else reportFailure("process", "an error was thrown outside any handler; TENON_LOG=debug shows it");
}

/** `answer` gives a request's result; `observers`, an event's handlers. */
export function answerStart(declaration, answer, observers) {
  if (!start) throw new HostError("only Tenon can start an extension: try `tenon ext check FILE`");
  handlers = { answer, observers };
  send({ id: start.id, result: declaration });
  process.on("uncaughtException", onUncaught);
}

function connect(onStart) {
  // So `console.log` goes to Tenon's log, and no library takes Tenon's messages for its input.
  process.stdout.write = process.stderr.write.bind(process.stderr);
  Object.defineProperty(process, "stdin", { value: Readable.from([]) });
  let pieces = [];
  const onBytes = (length, buffer) => {
    let rest = buffer.subarray(0, length);
    for (let end; (end = rest.indexOf(10)) >= 0; rest = rest.subarray(end + 1)) {
      const message = JSON.parse(Buffer.concat([...pieces, rest.subarray(0, end)]).toString());
      pieces = [];
      if (message.method === "initialize") onStart(message);
      else take(message);
    }
    if (rest.length) pieces.push(Buffer.from(rest));
  };
  // Read and written directly, since Node's streams would double the cost of a hook.
  const input = new Socket({ fd: 0, writable: false, onread: { buffer: Buffer.alloc(1 << 16), callback: onBytes } });
  // Writes may still finish, and a timer of the extension's does not keep Tenon waiting.
  input.on("end", () => setTimeout(process.exit, 200).unref());
}

/** The `initialize` request. Outside Tenon there is none, so an extension's functions can be tested alone. */
export const start = process.env.TENON_EXTENSION ? await new Promise(connect) : undefined;
