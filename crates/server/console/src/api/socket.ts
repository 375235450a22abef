// One WebSocket for all live channels. It reconnects, and subscribes again.

import { useEffect, useEffectEvent, useSyncExternalStore } from "react";
import { store } from "../app/store";
import { backoff, checkLogin } from "./client";

export type ChannelEvent = { type: "snapshot" | "message"; data: unknown } | { type: "error"; message: string };
export type Listener = (event: ChannelEvent) => void;

interface Frame {
  type: string;
  channel?: string | null;
  data?: unknown;
  error?: { message: string };
}

const PING_EVERY = 20_000;
const listeners = new Map<string, Set<Listener>>();
export const connection = store<"connecting" | "open" | "lost">("connecting");
let socket: WebSocket | undefined;
let failures = 0;

function sendCommand(type: string, channel?: string) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ type, channel }));
}

function deliver({ type, channel, data, error }: Frame) {
  if (type !== "snapshot" && type !== "message" && type !== "error") return;
  for (const listener of [...(listeners.get(channel ?? "") ?? [])]) {
    try {
      listener(type === "error" ? { type, message: error?.message ?? "" } : { type, data });
    } catch (thrown) {
      // An extension's listener must not keep the frame from the others.
      reportError(thrown);
    }
  }
}

function connect() {
  const own = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws`);
  let isAlive = true;
  // A connection that died with the network, or in sleep, never closes by itself.
  const pinging = setInterval(() => {
    if (!isAlive) return lose();
    isAlive = false;
    sendCommand("ping");
  }, PING_EVERY);

  function lose() {
    clearInterval(pinging);
    own.onclose = own.onmessage = own.onopen = null;
    own.close();
    connection.set("lost");
    checkLogin();
    setTimeout(connect, backoff(failures++));
  }

  socket = own;
  own.onclose = lose;
  own.onopen = () => {
    connection.set("open");
    for (const channel of listeners.keys()) sendCommand("subscribe", channel);
  };
  own.onmessage = ({ data }: MessageEvent<string>) => {
    isAlive = true;
    failures = 0;
    deliver(JSON.parse(data) as Frame);
  };
}

/** Gives the function that unsubscribes. A snapshot may come again at any time, and replaces what came before. */
export function subscribe(channel: string, listener: Listener) {
  if (!socket) connect();
  const own: Listener = (event) => listener(event);
  // A latecomer needs a snapshot too.
  if (listeners.has(channel)) sendCommand("unsubscribe", channel);
  const all = listeners.get(channel) ?? new Set();
  listeners.set(channel, all.add(own));
  sendCommand("subscribe", channel);
  return () => {
    if (!all.delete(own) || all.size > 0) return;
    listeners.delete(channel);
    sendCommand("unsubscribe", channel);
  };
}

export function useChannel(channel: string, listener: Listener) {
  const onEvent = useEffectEvent(listener);
  useEffect(() => subscribe(channel, (event) => onEvent(event)), [channel]);
}

export const useConnection = () => useSyncExternalStore(connection.subscribe, connection.get);
