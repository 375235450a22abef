import { useEffect, useReducer, useState } from "react";
import { api, ASYNC, path } from "../api/client";
import { changed, useQuery } from "../api/query";
import { follow, type StreamState } from "../api/stream";
import type { Image, RunEnd, WholeSession } from "../api/types";
import { useShared } from "../app/shared";
import { EMPTY, reduce } from "./conversation";

export interface Outgoing {
  text: string;
  images: Image[];
  model?: string;
  /** The same for each try of one message, so that a lost answer does not send it twice. */
  key: string;
}

export function useConversation(id: string, exists: boolean) {
  const { me } = useShared();
  const [conversation, dispatch] = useReducer(reduce, EMPTY);
  const [stream, setStream] = useState<StreamState>("connecting");
  const [isOld] = useState(exists);
  const session = useQuery<WholeSession>(isOld ? path`/api/sessions/${id}` : null).data;

  useEffect(() => {
    if (exists) return follow(id, { onEvents: (events) => dispatch({ type: "events", events }), onState: setStream });
  }, [id, exists]);

  useEffect(() => {
    session?.queued.forEach(({ parts, author = null }, index) => {
      const text = parts.map((part) => ("text" in part ? part.text : "")).join("");
      const images = parts.filter((part) => part.type === "image").length;
      dispatch({ type: "sent", message: { key: `queued-${index}`, author, text, images, after: session.position } });
    });
  }, [session]);

  /** Tells whether the session has the message. */
  async function send(body: Outgoing) {
    const after = Math.max(conversation.position, session?.position ?? 0);
    const message = { key: body.key, author: me.user, text: body.text, images: body.images.length, after };
    dispatch({ type: "sent", message });
    try {
      const answer = await api<RunEnd | { status: string }>("POST", path`/api/sessions/${id}/messages`, {
        body,
        headers: ASYNC,
      });
      changed("runs");
      if ("outcome" in answer) dispatch({ type: "answered", message, end: answer });
      else if (answer.status === "duplicate") dispatch({ type: "unsent", key: body.key });
      return !("outcome" in answer);
    } catch (error) {
      dispatch({ type: "unsent", key: body.key });
      throw error;
    }
  }

  return { conversation, stream, session, send };
}
