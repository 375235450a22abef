import { text } from "../i18n";

/** The server's refusal; status 0 means that it could not be reached. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A path whose values each stay one segment, whatever they hold. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** `crypto.randomUUID` is missing on plain HTTP to another machine. */
export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(10)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export interface Options {
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Makes the server answer once it has stored the request, and not when the run ends. */
export const ASYNC = { Prefer: "respond-async" };

export async function send(method: string, url: string, { body, headers, signal }: Options = {}) {
  const json = body === undefined ? undefined : JSON.stringify(body);
  const init: RequestInit = {
    method,
    signal,
    body: json,
    headers: json === undefined ? headers : { "Content-Type": "application/json", ...headers },
    // An extension's route must not steer the user's login to another route.
    redirect: "error",
  };
  const response = await fetch(url, init).catch((error: unknown) => {
    throw signal?.aborted ? error : new ApiError(0, text().t("error.unreachable"));
  });
  if (response.status === 401) {
    // An extension's route may say 401 about something else.
    if (url.startsWith("/api/ext/")) checkLogin();
    else location.assign(path`/login?next=${location.pathname + location.search}`);
  }
  return response;
}

/** Leaves for the login page if the login has ended. */
export function checkLogin() {
  send("GET", "/api/me").catch(() => undefined);
}

export async function bodyOf(response: Response): Promise<unknown> {
  const body = await response.text();
  if (body === "") return null;
  return response.headers.get("Content-Type")?.includes("json") ? JSON.parse(body) : body;
}

export async function refusalOf(response: Response) {
  const body = await bodyOf(response).catch(() => null);
  const error = isRecord(body) ? body.error : null;
  const message = isRecord(error) ? error.message : error;
  const { status } = response;
  return new ApiError(status, typeof message === "string" ? message : text().t("error.status", { status }));
}

export async function api<T>(method: string, url: string, options?: Options): Promise<T> {
  const response = await send(method, url, options);
  if (!response.ok) throw await refusalOf(response);
  return (await bodyOf(response)) as T;
}

/** Milliseconds before another try. The jitter keeps many tabs from coming back at once. */
export const backoff = (failures: number) => Math.min(400 * 2 ** failures, 10_000) * (0.75 + Math.random() / 2);
