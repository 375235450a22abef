// The messages that the server has not confirmed. They outlive the page, and keep their keys, so
// that none is lost and none runs twice.

import { useState } from "react";
import { isRecord } from "../api/client";
import type { Image } from "../api/types";
import { kept } from "../app/store";

export interface Outgoing {
  session: string;
  text: string;
  images: Image[];
  model?: string;
  /** The same for each try of one message. */
  key: string;
}

export interface Unconfirmed extends Outgoing {
  /** It is to begin its session. */
  isFirst: boolean;
  /** Its images were too large for the browser to keep. */
  lostImages?: boolean;
}

const storage = (user: string) => kept("localStorage", `outbox.${user}`);

function read(user: string): Unconfirmed[] {
  try {
    const all: unknown = JSON.parse(storage(user).read());
    return Array.isArray(all) ? (all.filter(isRecord) as unknown as Unconfirmed[]) : [];
  } catch {
    return [];
  }
}

/** Other tabs have the same outbox, so it is read again for each change. */
function change(user: string, edit: (all: Unconfirmed[]) => Unconfirmed[]) {
  const all = edit(read(user));
  if (storage(user).write(all.length > 0 ? JSON.stringify(all) : "")) return;
  const texts = all.map((one) => ({ ...one, images: [], lostImages: one.lostImages || one.images.length > 0 }));
  storage(user).write(JSON.stringify(texts));
}

/** The session of a new chat whose first message may have arrived. */
export const unconfirmedSession = (user: string) => read(user).find(({ isFirst }) => isFirst)?.session;

export function useOutbox(user: string, session: string) {
  /** Those of this session that are not on their way. */
  const [stranded, setStranded] = useState(() => read(user).filter((message) => message.session === session));
  const others = (all: Unconfirmed[], key: string) => all.filter((message) => message.key !== key);

  function discard(key: string) {
    setStranded((all) => others(all, key));
    change(user, (all) => others(all, key));
  }

  async function send(message: Unconfirmed, post: () => Promise<unknown>) {
    setStranded((all) => others(all, message.key));
    change(user, (all) => [...others(all, message.key), message]);
    try {
      await post();
    } catch (error) {
      setStranded((all) => [...all, message]);
      throw error;
    }
    const begun = (other: Unconfirmed) => (other.session === message.session ? { ...other, isFirst: false } : other);
    change(user, (all) => others(all, message.key).map(begun));
  }

  return { stranded, send, discard };
}
