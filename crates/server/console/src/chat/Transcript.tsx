import { memo, useState } from "react";
import type { RunEnd } from "../api/types";
import { useShared } from "../app/shared";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { useText } from "../i18n";
import { Copy, Ticked } from "../ui/Code";
import { Markdown } from "../ui/Markdown";
import { Fold, outcomeTone } from "../ui/parts";
import { Notice, Spinner } from "../ui/states";
import { tokensOf } from "../usage/totals";
import type { Conversation, Item } from "./conversation";
import { ToolCall } from "./ToolCall";

const AT_A_TIME = 300;

export function Transcript({ conversation }: { conversation: Conversation }) {
  const { t } = useText();
  const { items, pending, approvals, running } = conversation;
  const [most, setMost] = useState(AT_A_TIME);
  const start = Math.max(0, items.length - most);
  return (
    <div className="transcript" role="log" aria-label={t("chat.title")} aria-busy={running}>
      {start > 0 && <button onClick={() => setMost(most + AT_A_TIME)}>{t("chat.earlier")}</button>}
      {items
        .slice(start)
        .map((item, index) =>
          item.kind === "call" ? (
            <ToolCall
              key={item.id}
              call={item}
              running={running && !item.result}
              asking={approvals.some(({ call }) => call === item.id)}
            />
          ) : (
            <Entry key={start + index} item={item} />
          ),
        )}
      {approvals.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
      {running && (
        <p className="working muted">
          <Spinner /> {t("chat.working")}
        </p>
      )}
      {pending.map(({ key, ...message }) => (
        <Bubble key={key} {...message} note={running || approvals.length > 0 ? t("chat.queued") : ""} pending />
      ))}
    </div>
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
  const isPlain = outcome === "done" && (!reason || reason.kind === "answered");
  const figures = [steps > 1 && t("count.steps", { n: steps }), tokens > 0 && t("count.tokens", { n: tokens })];
  return (
    <>
      {alone && text && <Markdown text={text} />}
      {!isPlain && (
        <Notice
          past
          tone={outcome === "done" ? "plain" : outcomeTone(outcome)}
          title={[term("outcome", outcome), reason?.by].filter(Boolean).join(" · ")}
        >
          {reason && <Ticked text={reason.message} />}
        </Notice>
      )}
      {outcome === "done" && text && (
        <div className="run-end muted">
          <Copy text={text} />
          {figures.filter(Boolean).join(" · ")}
        </div>
      )}
    </>
  );
}
