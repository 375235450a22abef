// Reading from the API, and reading again when the server says that something changed.

import { useCallback, useEffect, useState } from "react";
import { store } from "../app/store";
import { api, isRecord } from "./client";
import { connection, subscribe } from "./socket";

const topics = { runs: store(0), agent: store(0) };
export type Topic = keyof typeof topics;

export const changed = (topic: Topic) => topics[topic].set(topics[topic].get() + 1);

const AT_MOST_EVERY = 700;
/** The server tells nothing of other processes' runs. */
const POLL_EVERY = 20_000;

/** Turns the `system` channel into changes of topics, until the returned function is called. */
export function watchServer() {
  let resting: number | undefined;
  let owed = false;
  function runsChanged() {
    owed = resting !== undefined || document.hidden;
    if (owed) return;
    changed("runs");
    resting = setTimeout(() => {
      resting = undefined;
      if (owed) runsChanged();
    }, AT_MOST_EVERY);
  }

  let generation: string | undefined;
  const unsubscribe = subscribe("system", (event) => {
    if (event.type === "error" || !isRecord(event.data)) return;
    const { type, started } = event.data;
    if (type === "reloaded" || type === "reload_failed") changed("agent");
    if (event.type === "snapshot") {
      const now = JSON.stringify([started, event.data.generation]);
      if (generation !== undefined && generation !== now) changed("agent");
      generation = now;
    }
    runsChanged();
  });
  const poll = setInterval(runsChanged, POLL_EVERY);
  document.addEventListener("visibilitychange", runsChanged);
  return () => {
    unsubscribe();
    clearInterval(poll);
    clearTimeout(resting);
    document.removeEventListener("visibilitychange", runsChanged);
  };
}

export interface Query<T> {
  /** Kept while it is read again, and if that fails. */
  data?: T;
  error?: Error;
  reload: () => void;
}

/** Reads `url`, and again after each change of a topic. `null` reads nothing. */
export function useQuery<T>(url: string | null, ...on: Topic[]): Query<T> {
  const [state, setState] = useState<{ url: string; data?: T; error?: Error }>();
  const [round, setRound] = useState(0);
  const names = on.join();

  useEffect(() => {
    if (url === null) return;
    const abort = new AbortController();
    const status = { busy: false, stale: false, failed: false };
    // One request at a time: on a busy server, a newer one would for ever replace the last.
    const load = async () => {
      status.stale = status.busy;
      if (status.busy) return;
      status.busy = true;
      try {
        setState({ url, data: await api<T>("GET", url, { signal: abort.signal }) });
        status.failed = false;
      } catch (error) {
        if (abort.signal.aborted) return;
        status.failed = true;
        setState((old) => ({ url, data: old?.url === url ? old.data : undefined, error: error as Error }));
      }
      status.busy = false;
      if (status.stale) void load();
    };
    void load();
    const ends = (names.split(",").filter(Boolean) as Topic[]).map((name) => topics[name].subscribe(() => void load()));
    ends.push(connection.subscribe(() => void (status.failed && connection.get() === "open" && load())));
    return () => {
      abort.abort();
      ends.forEach((end) => end());
    };
  }, [url, round, names]);

  const reload = useCallback(() => setRound((n) => n + 1), []);
  return state?.url === url ? { data: state.data, error: state.error, reload } : { reload };
}

/** Something that the user sets off: whether it is under way, and why it failed. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const run = (work: () => Promise<unknown>) => {
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: Error) => setState({ busy: false, error }),
    );
  };
  return { ...state, run };
}
