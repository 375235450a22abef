// What a call's card and a question's have in common: who may answer, until when, and the answering.

import { useEffect, useState, type MouseEvent, type ReactNode } from "react";
import { api, ApiError, ASYNC, path } from "../api/client";
import { changed, useAction, useQuery } from "../api/query";
import type { ApprovalDetail, ApprovalRequest, RunEnd } from "../api/types";
import { useText } from "../i18n";
import { Notice } from "../ui/states";
import { hasExpired } from "./expiry";

export interface CardProps {
  approval: ApprovalRequest;
  origin?: ReactNode;
  /** Takes the reply of a command whose question this was. */
  onReply: (end: RunEnd) => void;
}

interface Answer {
  approve: boolean;
  answer?: string;
  reason?: string;
  always?: "session" | "project";
}

const LONGEST_TIMER = 2 ** 31 - 1;

export function useDecision({ id, expires }: ApprovalRequest, onReply: CardProps["onReply"]) {
  const { t, moment } = useText();
  const [decided, setDecided] = useState(false);
  const { run, busy, error: refusal } = useAction();
  // Until the server has said that the viewer may approve, there is no button for it.
  const { data: detail, error: unread, reload } = useQuery<ApprovalDetail>(path`/api/approvals/${id}`, "agent");
  const error = refusal ?? (decided ? undefined : unread);
  const isGone = error instanceof ApiError && error.status === 404;

  // The server's clock decides, so it is asked again when this one says that the time is up.
  useEffect(() => {
    if (expires == null || isGone) return;
    const timer = setTimeout(reload, Math.min(Math.max(expires - Date.now(), 0) + 1000, LONGEST_TIMER));
    return () => clearTimeout(timer);
  }, [expires, isGone, detail, reload]);
  useEffect(() => void (isGone && changed("runs")), [isGone]);

  function send(body: Answer, click?: MouseEvent) {
    // The second half of a double click may land on the next card, which has moved up.
    if (click && click.detail > 1) return;
    run(async () => {
      const reply = await api<RunEnd | object>("POST", path`/api/approvals/${id}`, { body, headers: ASYNC });
      setDecided(true);
      if ("outcome" in reply) onReply(reply);
      changed("runs");
    });
  }

  const gone = t(hasExpired([{ expires }]) ? "approval.expired" : "approval.gone");
  const state = (
    <>
      {expires && !isGone && <p className="muted">{t("approval.expires", { when: moment(expires) })}</p>}
      {error && <Notice>{isGone ? gone : error.message}</Notice>}
      {!detail && unread && !isGone && <button onClick={reload}>{t("retry")}</button>}
      {detail?.may_approve === false && !isGone && <p className="muted">{t("approval.waitsForAdmin")}</p>}
    </>
  );
  return { detail, disabled: busy || decided || isGone, send, state };
}
