import { useState } from "react";
import { Link } from "react-router-dom";
import { api, ApiError, ASYNC, path } from "../api/client";
import { changed, useAction } from "../api/query";
import type { Approval } from "../api/types";
import { useText } from "../i18n";
import { Arguments, Code, visible } from "../ui/Code";
import { Icon } from "../ui/Icon";
import { Age, Facts, Fold } from "../ui/parts";
import { Notice } from "../ui/states";

export function ApprovalCard({ approval, withSession }: { approval: Approval; withSession?: boolean }) {
  const { t, moment } = useText();
  const { id, session, name, args, effects = {}, asks, time, expires } = approval;
  const [reason, setReason] = useState("");
  const [decided, setDecided] = useState(false);
  const { run, busy, error } = useAction();
  const isGone = error instanceof ApiError && error.status === 404;
  const disabled = busy || decided || isGone;

  const decide = (approve: boolean) =>
    run(async () => {
      const body = { approve, reason: reason.trim() || undefined };
      await api("POST", path`/api/approvals/${id}`, { body, headers: ASYNC });
      setDecided(true);
      changed("runs");
    });
  const list = (names: string[] = []) =>
    names.length > 0 && <span className="mono verbatim">{names.map(visible).join("\n")}</span>;

  return (
    <section className="card approval" aria-label={t("approval.label", { name })}>
      <header className="row">
        <Icon name="shield" />
        <code className="name">{visible(name)}</code>
        <span className="grow" />
        {withSession && <Link to={path`/chat/${session}`}>{t("approval.chat")}</Link>}
        <span className="muted">
          <Age at={time} />
        </span>
      </header>
      {asks.map(({ by, reason }, index) => (
        <p key={index}>
          {visible(reason)} <span className="muted">· {by}</span>
        </p>
      ))}
      {effects.preview ? (
        <>
          <Code label={t("call.change")} text={effects.preview} diff whole />
          <Fold className="aside" summary={t("call.arguments")}>
            <Arguments args={args} />
          </Fold>
        </>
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
        <button disabled={disabled} onClick={() => decide(false)}>
          {t("approval.deny")}
        </button>
        <button className="primary" disabled={disabled} onClick={() => decide(true)}>
          {t("approval.approve")}
        </button>
      </footer>
    </section>
  );
}
