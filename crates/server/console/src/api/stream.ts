// A session's events. `EventSource` hides the status, and gives up for good on a 429 or a proxy's 502.

import { ApiError, backoff, path, refusalOf, send } from "./client";
import type { SessionEvent, StreamError } from "./types";

export interface Positioned {
  event: SessionEvent | StreamError;
  /** The journal position that the stream has reached. */
  position: number;
}

export type StreamState = "connecting" | "open" | "lost" | "missing";

interface Follower {
  onEvents: (events: Positioned[]) => void;
  onState: (state: StreamState) => void;
  /** When the session was created, if that is known. Its id can be taken again. */
  created: () => number | undefined;
}

/** The server's keep-alive comments come more often than this. */
const SILENCE = 60_000;

async function read(body: ReadableStream<Uint8Array>, onFrames: (frames: string[]) => void) {
  const [reader, decoder] = [body.getReader(), new TextDecoder()];
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const frames = (rest + decoder.decode(piece.value, { stream: true })).split(/\r?\n\r?\n/);
    rest = frames.pop() ?? "";
    onFrames(frames);
  }
}

const field = (frame: string, name: string) =>
  frame
    .split(/\r?\n/)
    .filter((line) => line.startsWith(`${name}:`))
    .map((line) => line.slice(name.length + 1).trim())
    .join("\n");

/** Replays the session and then follows it, until the returned function is called. */
export function follow(session: string, { onEvents, onState, created }: Follower) {
  let position = 0;
  let failures = 0;
  let attempt: AbortController | undefined;
  let timer: number | undefined;

  function stop() {
    clearTimeout(timer);
    attempt?.abort();
  }

  function openIn(millis: number) {
    clearTimeout(timer);
    timer = setTimeout(() => void open(), millis);
  }

  function take(frames: string[]) {
    openIn(SILENCE);
    const events = frames.flatMap((frame) => {
      position = Number(field(frame, "id")) || position;
      const data = field(frame, "data");
      return data ? [{ event: JSON.parse(data) as Positioned["event"], position }] : [];
    });
    if (events.some(({ event }) => event.type !== "error")) failures = 0;
    if (events.length > 0) onEvents(events);
  }

  async function open() {
    stop();
    const { signal } = (attempt = new AbortController());
    openIn(SILENCE);
    try {
      const only = created() === undefined ? "" : `&created=${created()}`;
      const response = await send("GET", path`/api/sessions/${session}/events?after=${position}` + only, { signal });
      if (!response.ok || !response.body) throw await refusalOf(response);
      // Text that the journal does not have yet is sent again from its start.
      onEvents([{ event: { type: "discard", reason: "reconnected" }, position }]);
      onState("open");
      await read(response.body, take);
    } catch (error) {
      if (error instanceof ApiError && [400, 403, 404].includes(error.status)) {
        stop();
        return onState("missing");
      }
    }
    if (signal.aborted) return;
    onState("lost");
    openIn(backoff(failures++));
  }

  // A browser allows six HTTP/1.1 connections to a host, so hidden tabs give theirs back.
  const onVisibility = () => (document.hidden ? stop() : void open());
  document.addEventListener("visibilitychange", onVisibility);
  onVisibility();
  return () => {
    document.removeEventListener("visibilitychange", onVisibility);
    stop();
  };
}
