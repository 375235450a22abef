import { useEffect, useReducer, useRef, useState } from "react";
import { api, ApiError, ASYNC, path } from "../api/client";
import { changed, useQuery } from "../api/query";
import { follow, type Positioned, type StreamState } from "../api/stream";
import type { RunEnd, WholeSession } from "../api/types";
import { useShared } from "../app/shared";
import { text as spoken } from "../i18n";
import { EMPTY, QUEUED, reduce } from "./conversation";
import type { Outgoing } from "./outbox";

const PATIENCE = 30_000;
/** On a slow network. */
const BYTES_A_MILLISECOND = 20;

const isCommand = (text: string) => text.trimStart().startsWith("/");

async function post({ session, text, images, model, key }: Outgoing) {
  const bytes = images.reduce((sum, { data }) => sum + data.length, text.length);
  // A command is answered only when it is done, however long that takes.
  const signal = isCommand(text) ? undefined : AbortSignal.timeout(PATIENCE + Math.round(bytes / BYTES_A_MILLISECOND));
  const options = { body: { text, images, model, key, attended: true }, headers: ASYNC, signal };
  try {
    return await api<RunEnd | { status: string }>("POST", path`/api/sessions/${session}/messages`, options);
  } catch (error) {
    throw signal?.aborted ? new ApiError(0, spoken().t("error.unreachable")) : error;
  }
}

export function useConversation(id: string, exists: boolean) {
  const { me } = useShared();
  const [conversation, dispatch] = useReducer(reduce, EMPTY);
  const [stream, setStream] = useState<StreamState>("connecting");
  const [isOld] = useState(exists);
  const session = useQuery<WholeSession>(isOld ? path`/api/sessions/${id}` : null).data;

  const created = useRef<number>(undefined);
  useEffect(() => {
    created.current ??= session?.created;
  }, [session]);

  useEffect(() => {
    if (!exists) return;
    const onEvents = (events: Positioned[]) => dispatch({ type: "events", events });
    return follow(id, { onEvents, onState: setStream, created: () => created.current });
  }, [id, exists]);

  useEffect(() => {
    session?.queued.forEach(({ parts, author = null }, index) => {
      const text = parts.map((part) => ("text" in part ? part.text : "")).join("");
      const images = parts.filter((part) => part.type === "image").length;
      dispatch({ type: "queued", message: { key: QUEUED + index, author, text, images, after: session.position } });
    });
  }, [session]);

  /** Tells whether the session now has something to follow. */
  async function send(outgoing: Outgoing) {
    const { key, text, images } = outgoing;
    const after = Math.max(conversation.position, session?.position ?? 0);
    const message = { key, author: me.user, text, images: images.length, after, sending: true };
    dispatch({ type: "sent", message });
    const answer = await post(outgoing).catch((error: unknown) => {
      dispatch({ type: "unsent", key });
      throw error;
    });
    changed("runs");
    if (!("outcome" in answer)) {
      dispatch({ type: answer.status === "duplicate" ? "unsent" : "confirmed", key });
      return true;
    }
    dispatch({ type: "answered", message, end: answer });
    if (exists || !isCommand(text)) return exists;
    // A command may have left a question, a notice or a status there.
    const stored = await api<WholeSession>("GET", path`/api/sessions/${outgoing.session}`).catch(() => undefined);
    return stored !== undefined && stored.position > 0;
  }

  const showReply = (end: RunEnd) => dispatch({ type: "answered", end });
  return { conversation, stream, session, send, showReply };
}
