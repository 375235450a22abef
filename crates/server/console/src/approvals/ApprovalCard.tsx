import { useState, type MouseEvent } from "react";
import { isRecord } from "../api/client";
import type { Ask } from "../api/types";
import { useText } from "../i18n";
import { inChinese } from "../i18n/questions";
import { Arguments, Code, isDiff, Ticked, visible } from "../ui/Code";
import { Icon } from "../ui/Icon";
import { Age, Badge, Facts, Fold } from "../ui/parts";
import { QuestionCard } from "./QuestionCard";
import { useDecision, type CardProps } from "./useDecision";

export function ApprovalCard(props: CardProps) {
  const { question } = props.approval;
  return question ? <QuestionCard {...props} question={question} /> : <CallCard {...props} />;
}

function CallCard({ approval, origin, onReply }: CardProps) {
  const { t } = useText();
  const { name, args, effects, asks, time } = approval;
  const isDangerous = asks.some((ask) => ask.dangerous);
  // A shell's preview is only its command again.
  const preview = isRecord(args) && Object.values(args).includes(effects.preview) ? "" : (effects.preview ?? "");
  const diff = isDiff(preview);
  const [reason, setReason] = useState("");
  const { detail, disabled, send, state } = useDecision(approval, onReply);
  const decide = (approve: boolean, always?: "session" | "project") => (click: MouseEvent) =>
    send({ approve, always, reason: reason.trim() || undefined }, click);
  const list = (names: string[] = []) =>
    names.length > 0 && <span className="mono verbatim">{names.map(visible).join("\n")}</span>;

  return (
    <section className={isDangerous ? "card approval dangerous" : "card approval"} aria-label={t("approval.label", { name })}>
      <header className="row">
        <Icon name={isDangerous ? "alert" : "shield"} />
        <code className="name">{visible(name)}</code>
        {isDangerous && <Badge tone="bad">{t("approval.dangerous")}</Badge>}
        {detail?.approver === "admin" && <Badge tone="warn">{t("approval.forAdmins")}</Badge>}
        <span className="grow" />
        <span className="muted">
          <Age at={time} />
        </span>
      </header>
      {origin}
      {asks.map((ask, index) => (
        <Question key={index} ask={ask} />
      ))}
      {preview && <Code label={t(diff ? "call.change" : "call.preview")} text={preview} diff={diff} whole />}
      {diff ? (
        <Fold className="aside" summary={t("call.arguments")}>
          <Arguments args={args} />
        </Fold>
      ) : (
        <Arguments args={args} />
      )}
      <Facts
        rows={[
          [t("approval.reads"), list(effects.reads)],
          [t("approval.writes"), list(effects.writes)],
          [t("approval.hosts"), effects.open_network ? t("approval.anyHost") : list(effects.hosts)],
        ]}
      />
      {state}
      <footer className="row end">
        <input
          className="grow"
          aria-label={t("approval.reason")}
          placeholder={t("approval.reason")}
          value={reason}
          onChange={(event) => setReason(event.target.value)}
        />
        <button disabled={disabled} onClick={decide(false)}>
          {t("approval.deny")}
        </button>
        {detail?.may_approve && (
          <button className={isDangerous ? "danger" : "primary"} disabled={disabled} onClick={decide(true)}>
            {t("approval.approve")}
          </button>
        )}
      </footer>
      {detail && detail.always.length > 0 && (
        <div className="row end always" role="group" aria-label={t("approval.always")}>
          <p className="grow muted">
            {t("approval.always")}{" "}
            {detail.always.map((rule) => (
              <code key={rule} className="tag">
                {visible(rule)}
              </code>
            ))}
          </p>
          <button disabled={disabled} onClick={decide(true, "session")}>
            {t("approval.inSession")}
          </button>
          <button disabled={disabled} onClick={decide(true, "project")}>
            {t("approval.inProject")}
          </button>
        </div>
      )}
    </section>
  );
}

/** Lines that begin with `> ` quote outside text, which is set apart so that it cannot pose as the question. */
function Question({ ask }: { ask: Ask }) {
  const { language } = useText();
  const reason = ask.reason.trim();
  const pieces = (language === "zh" ? inChinese(reason) : reason).split(/((?:\n> [^\n]*)+)/);
  return pieces.map((piece, index) =>
    index % 2 ? (
      <blockquote key={index} className="passage verbatim" dir="auto">
        {visible(piece.replaceAll("\n> ", "\n").trim())}
      </blockquote>
    ) : (
      (piece || index === 0) && (
        <p key={index} className={ask.dangerous ? "verbatim warning" : "verbatim"} title={language === "zh" ? reason : undefined}>
          <Ticked text={piece.trim()} /> {index === 0 && <span className="muted">({ask.by})</span>}
        </p>
      )
    ),
  );
}
