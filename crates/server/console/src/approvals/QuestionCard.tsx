// A question of an extension's or the model's: confirm, choose or type.

import { useState } from "react";
import type { UserQuestion } from "../api/types";
import { useText } from "../i18n";
import { framedInChinese } from "../i18n/questions";
import { visible } from "../ui/Code";
import { Icon } from "../ui/Icon";
import { Age } from "../ui/parts";
import { useDecision, type CardProps } from "./useDecision";

export function QuestionCard({ approval, question, origin, onReply }: CardProps & { question: UserQuestion }) {
  const { t, language } = useText();
  const { kind, text, choices = [], url } = question;
  const { detail, disabled, send, state } = useDecision(approval, onReply);
  const [typed, setTyped] = useState("");
  const title = t("question.from", { extension: approval.asks[0]?.by ?? approval.name });
  const cannotAnswer = disabled || !detail?.may_approve;
  const page = url && /^https?:\/\//i.test(url) ? url : undefined;

  return (
    <section className="card approval question" aria-label={title}>
      <header className="row">
        <Icon name="chat" />
        <strong className="grow">{title}</strong>
        <span className="muted">
          <Age at={approval.time} />
        </span>
      </header>
      {origin}
      <blockquote className="passage verbatim" dir="auto">
        {visible(language === "zh" ? framedInChinese(text) : text)}
      </blockquote>
      {page && (
        <a className="mono verbatim" href={page} target="_blank" rel="noopener noreferrer">
          {visible(page)}
        </a>
      )}
      {choices.length > 0 && (
        <div className="answers">
          {choices.map((answer, index) => (
            <button key={index} disabled={cannotAnswer} onClick={(click) => send({ approve: true, answer }, click)}>
              {visible(answer)}
            </button>
          ))}
        </div>
      )}
      {state}
      <form
        onSubmit={(event) => {
          event.preventDefault();
          send({ approve: true, answer: typed });
        }}
      >
        <footer className="row end">
          {kind === "text" && (
            <input
              className="grow"
              dir="auto"
              aria-label={t("question.answer")}
              placeholder={t("question.answer")}
              value={typed}
              onChange={({ target }) => setTyped(target.value)}
            />
          )}
          <button type="button" disabled={disabled} onClick={(click) => send({ approve: false }, click)}>
            {t(kind === "confirm" ? "question.no" : "question.decline")}
          </button>
          {kind === "text" && (
            <button className="primary" disabled={cannotAnswer || typed.trim() === ""}>
              {t("question.send")}
            </button>
          )}
          {kind === "confirm" && (
            <button
              type="button"
              className="primary"
              disabled={cannotAnswer}
              onClick={(click) => {
                if (page && click.detail < 2) window.open(page, "_blank", "noopener,noreferrer");
                send({ approve: true }, click);
              }}
            >
              {t(page ? "question.open" : "question.yes")}
            </button>
          )}
        </footer>
      </form>
    </section>
  );
}
