// A sandboxed page. It has no origin, cookie or network: all that it can do passes through here.

import { useEffect, useEffectEvent, useRef, useState } from "react";
import { bodyOf, isRecord, messageOf, refusalOf, send } from "../api/client";
import type { Page } from "../api/types";
import { ownRoute, subscribeOwn, usePageContext } from "./host";

const COLORS = ["bg", "surface", "sunken", "text", "muted", "border", "accent", "on-accent", "good", "warn", "bad"];
const MOST_CHANNELS = 32;

async function answer(extension: string, { method = "GET", path, body }: Record<string, unknown>) {
  try {
    const response = await send(String(method).toUpperCase(), ownRoute(extension, path), { body });
    return { status: response.status, body: await bodyOf(response) };
  } catch (error) {
    return { status: 0, error: messageOf(error) };
  }
}

export function FramePage({ page, url, onUse }: { page: Page; url: string; onUse: () => void }) {
  const frame = useRef<HTMLIFrameElement>(null);
  const context = usePageContext(page);
  const { extension } = page;

  // An opaque origin cannot be named.
  const post = useEffectEvent((message: object) => frame.current?.contentWindow?.postMessage(message, "*"));
  const postContext = useEffectEvent(() => {
    const style = getComputedStyle(document.documentElement);
    const colors = Object.fromEntries(COLORS.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
    post({ tenon: "context", ...context, colors });
  });
  useEffect(() => postContext(), [context]);

  useEffect(() => {
    const channels = new Map<string, () => void>();
    const leaveAll = () => {
      channels.forEach((leave) => leave());
      channels.clear();
    };
    function onMessage({ source, data }: MessageEvent<unknown>) {
      if (source !== frame.current?.contentWindow || !isRecord(data)) return;
      const { tenon: kind, id, channel } = data;
      if (kind === "ready") {
        leaveAll();
        postContext();
      } else if (kind === "request") {
        void answer(extension, data).then((response) => post({ tenon: "response", id, ...response }));
      } else if ((kind === "subscribe" || kind === "unsubscribe") && typeof channel === "string") {
        channels.get(channel)?.();
        channels.delete(channel);
        if (kind === "unsubscribe") return;
        if (channels.size >= MOST_CHANNELS) return post({ tenon: "error", channel, message: "too many channels" });
        channels.set(
          channel,
          subscribeOwn(extension, channel, ({ type, ...rest }) => post({ tenon: type, channel, ...rest })),
        );
      }
    }
    window.addEventListener("message", onMessage);
    return () => {
      window.removeEventListener("message", onMessage);
      leaveAll();
    };
  }, [extension]);

  // All that shows of typing in a frame is that it has the focus.
  const onBlur = useEffectEvent(() => document.activeElement === frame.current && onUse());
  useEffect(() => {
    const check = () => setTimeout(() => onBlur());
    window.addEventListener("blur", check);
    return () => window.removeEventListener("blur", check);
  }, []);

  // A frame does not say that its file is missing.
  const [missing, setMissing] = useState<Error>();
  useEffect(() => {
    send("GET", url)
      .then(async (response) => (response.ok ? response.body?.cancel() : setMissing(await refusalOf(response))))
      .catch(setMissing);
  }, [url]);
  if (missing) throw missing;

  return (
    <iframe
      ref={frame}
      className="frame"
      src={url}
      title={page.title ?? page.name}
      sandbox="allow-scripts allow-forms"
      referrerPolicy="no-referrer"
    />
  );
}
