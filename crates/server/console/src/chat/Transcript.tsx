import { memo, useEffect, useState } from "react";
import { useAction } from "../api/query";
import type { RunEnd } from "../api/types";
import { useShared } from "../app/shared";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { useText } from "../i18n";
import { Copy, Ticked, visible } from "../ui/Code";
import { Markdown } from "../ui/Markdown";
import { Fold, outcomeTone } from "../ui/parts";
import { Notice, Spinner } from "../ui/states";
import { tokensOf } from "../usage/totals";
import type { Conversation, Item } from "./conversation";
import { ToolCall } from "./ToolCall";
import type { Reading } from "./useReadingPosition";

interface Props {
  conversation: Conversation;
  reading: Reading;
  /** Takes what a command replied, once its question was answered. */
  onReply: (end: RunEnd) => void;
  onRetry?: () => Promise<unknown>;
}

export function Transcript({ conversation, reading: { start, showEarlier }, onReply, onRetry }: Props) {
  const { t } = useText();
  const { items, pending, approvals, running, run, modelFailure } = conversation;
  const last = items.findLast((item) => item.kind === "end" && !item.alone);
  const hasFailed = last?.kind === "end" && last.end.id === run && last.end.outcome === "failed";
  const isBusy = running || approvals.length > 0;
  return (
    <div className="transcript" role="log" aria-label={t("chat.title")} aria-busy={running}>
      {start > 0 && <button onClick={showEarlier}>{t("chat.earlier")}</button>}
      {items
        .slice(start)
        .map((item, index) =>
          item.kind === "call" ? (
            <ToolCall
              key={item.id}
              call={item}
              running={running && !item.result}
              asking={approvals.find(({ call }) => call === item.id)}
            />
          ) : (
            <Entry key={start + index} item={item} />
          ),
        )}
      {approvals.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} onReply={onReply} />
      ))}
      {hasFailed && onRetry && pending.length === 0 && <Retry key={run} onRetry={onRetry} />}
      {running && modelFailure && <ModelFailure {...modelFailure} />}
      {running && (
        <p className="working muted">
          <Spinner /> {t("chat.working")}
        </p>
      )}
      {pending.map(({ key, sending, ...message }) => (
        <Bubble key={key} {...message} note={sending ? t("chat.sending") : isBusy ? t("chat.queued") : ""} pending />
      ))}
    </div>
  );
}

function Retry({ onRetry }: { onRetry: () => Promise<unknown> }) {
  const { t } = useText();
  const { run, busy, error } = useAction();
  return (
    <>
      {error && <Notice>{error.message}</Notice>}
      <div className="row">
        <button disabled={busy} onClick={() => run(onRetry)}>
          {t("retry")}
        </button>
      </div>
    </>
  );
}

function ModelFailure({ error, until = 0 }: NonNullable<Conversation["modelFailure"]>) {
  const { t } = useText();
  const [, tick] = useState(0);
  const seconds = Math.ceil((until - Date.now()) / 1000);
  useEffect(() => {
    const timer = setInterval(() => tick((ticks) => ticks + 1), 500);
    return () => clearInterval(timer);
  }, []);
  const what = t(error.kind === "rate_limit" ? "chat.rateLimited" : "chat.modelFailed");
  const next = seconds > 0 ? t("chat.retryIn", { n: seconds }) : t("chat.retrying");
  return (
    <Notice tone="warn" past title={`${what} · ${next}`}>
      <Ticked text={error.message} />
    </Notice>
  );
}

function Bubble(props: { author: string | null; text: string; images: number; note: string; pending?: boolean }) {
  const { t } = useText();
  const { author, text, images, note } = props;
  const { me } = useShared();
  const notes = [author !== me.user && author, images > 0 && t("count.images", { n: images }), note].filter(Boolean);
  return (
    <div className={props.pending ? "user pending" : "user"}>
      {text && (
        <p className="bubble verbatim" dir="auto">
          {text}
        </p>
      )}
      {notes.length > 0 && <small className="muted">{notes.join(" · ")}</small>}
    </div>
  );
}

const Entry = memo(function Entry({ item }: { item: Exclude<Item, { kind: "call" }> }) {
  const { t, term } = useText();
  switch (item.kind) {
    case "user":
      return <Bubble {...item} note={item.unstored ? t("chat.notStored") : ""} />;
    case "text":
      return <Markdown text={item.text} />;
    case "thinking":
    case "context":
      return (
        <Fold
          className="aside"
          summary={item.kind === "context" ? t("chat.context", { extension: item.extension }) : t("chat.thinking")}
        >
          <p className="verbatim">{item.text.trim()}</p>
        </Fold>
      );
    case "model":
      return <p className="model-change muted">{t("chat.modelChanged", { model: item.model })}</p>;
    case "notice":
      return (
        <Notice tone="plain" past title={t("chat.notice", { extension: item.extension })}>
          {visible(item.text)}
        </Notice>
      );
    case "failure":
      return (
        <Notice
          tone="warn"
          past
          title={`${t("chat.hookFailed", { extension: item.extension, point: item.point })} · ${term("consequence", item.consequence)}`}
        >
          {item.error}
        </Notice>
      );
    case "end":
      return <End end={item.end} alone={item.alone} />;
  }
});

function End({ end, alone }: { end: RunEnd; alone: boolean }) {
  const { t, term } = useText();
  const { outcome, reason, text, steps, usage } = end;
  const tokens = tokensOf(usage);
  // A command has no run, and writes for a terminal.
  const isCommand = end.id === "";
  const isCut = reason?.kind === "cut";
  const isEmpty = outcome === "done" && !alone && !reason && !text.trim() && !end.attachments?.length;
  const isPlain = outcome === "done" && (!reason || reason.kind === "answered" || isCut);
  const figures = [steps > 1 && t("count.steps", { n: steps }), tokens > 0 && t("count.tokens", { n: tokens })];
  return (
    <>
      {alone && text && (isCommand ? <p className="reply verbatim">{visible(text)}</p> : <Markdown text={text} />)}
      {(isCut || isEmpty) && (
        <Notice past tone="warn" title={t(isCut ? "chat.cut" : "chat.empty")}>
          {t(isCut ? "chat.cutHint" : "chat.emptyHint")}
        </Notice>
      )}
      {!isPlain && (
        <Notice
          past
          tone={outcome === "done" ? "plain" : outcomeTone(outcome)}
          title={[term("outcome", outcome), reason?.by].filter(Boolean).join(" · ")}
        >
          {reason && <Ticked text={reason.message} />}
        </Notice>
      )}
      {outcome === "done" && text.trim() && (
        <div className="run-end muted">
          <Copy text={text} />
          {figures.filter(Boolean).join(" · ")}
        </div>
      )}
    </>
  );
}
