import { useState, type MouseEvent, type ReactNode } from "react";
import { api, ApiError, ASYNC, isRecord, path } from "../api/client";
import { changed, useAction } from "../api/query";
import type { ApprovalRequest } from "../api/types";
import { useText } from "../i18n";
import { Arguments, Code, isDiff, Ticked, visible } from "../ui/Code";
import { Icon } from "../ui/Icon";
import { Age, Facts, Fold } from "../ui/parts";
import { Notice } from "../ui/states";

export function ApprovalCard({ approval, origin }: { approval: ApprovalRequest; origin?: ReactNode }) {
  const { t, moment } = useText();
  const { id, name, args, effects, asks, time, expires } = approval;
  // A shell's preview is only its command again.
  const preview = isRecord(args) && Object.values(args).includes(effects.preview) ? "" : (effects.preview ?? "");
  const diff = isDiff(preview);
  const [reason, setReason] = useState("");
  const [decided, setDecided] = useState(false);
  const { run, busy, error } = useAction();
  const isGone = error instanceof ApiError && error.status === 404;
  const disabled = busy || decided || isGone;

  const decide = (approve: boolean) => (click: MouseEvent) => {
    // The second half of a double click may land on the next card, which has moved up.
    if (click.detail > 1) return;
    run(async () => {
      const body = { approve, reason: reason.trim() || undefined };
      await api("POST", path`/api/approvals/${id}`, { body, headers: ASYNC });
      setDecided(true);
      changed("runs");
    });
  };
  const list = (names: string[] = []) =>
    names.length > 0 && <span className="mono verbatim">{names.map(visible).join("\n")}</span>;

  return (
    <section className="card approval" aria-label={t("approval.label", { name })}>
      <header className="row">
        <Icon name="shield" />
        <code className="name">{visible(name)}</code>
        <span className="grow" />

        <span className="muted">
          <Age at={time} />
        </span>
      </header>
      {origin}
      {asks.map(({ by, reason }, index) => (
        <p key={index}>
          <Ticked text={reason} /> <span className="muted">({by})</span>
        </p>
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
          [t("approval.hosts"), list(effects.hosts)],
        ]}
      />
      {expires && <p className="muted">{t("approval.expires", { when: moment(expires) })}</p>}
      {error && <Notice>{isGone ? t("approval.gone") : error.message}</Notice>}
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
        <button className="primary" disabled={disabled} onClick={decide(true)}>
          {t("approval.approve")}
        </button>
      </footer>
    </section>
  );
}
