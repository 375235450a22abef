// The hooks of each point in running order, and their failures.

import { Link } from "react-router-dom";
import { path } from "../api/client";
import type { Failure, Hook, Point } from "../api/types";
import { useText } from "../i18n";
import { Age, Badge } from "../ui/parts";
import { Empty } from "../ui/states";
import { Table } from "../ui/Table";

/** The order in which a run passes them. Extensions' own points follow. */
const POINTS =
  "input context request chunk response model_failed tool_args tool_gate approval tool_run tool_output step_end deliver recover".split(
    " ",
  );
const rank = ({ name }: Point) => (POINTS.includes(name) ? POINTS.indexOf(name) : POINTS.length);

export const ExtensionLink = ({ name }: { name: string }) => (
  <Link className="plain-link" to={path`/extensions/${name}`}>
    {name}
  </Link>
);

export function FailureCount({ count }: { count: number }) {
  const { number } = useText();
  return count > 0 ? <Badge tone="bad">{number(count)}</Badge> : <span className="muted">0</span>;
}

export function Chains({ points }: { points: Point[] }) {
  const { t } = useText();
  const ordered = points.toSorted((a, b) => rank(a) - rank(b));
  const unhooked = ordered.filter(({ hooks }) => hooks.length === 0);
  return (
    <>
      {ordered.map((point) => point.hooks.length > 0 && <Chain key={point.name} point={point} />)}
      {unhooked.length > 0 && (
        <p className="row tight muted">
          {t("ext.unhooked")}
          {unhooked.map(({ name }) => (
            <code className="tag" key={name}>
              {name}
            </code>
          ))}
        </p>
      )}
    </>
  );
}

function Chain({ point }: { point: Point }) {
  const { t, term, number, micros } = useText();
  const priority = ({ priority }: Hook) =>
    Math.abs(priority) < 2 ** 31 - 1 ? number(priority) : t(priority < 0 ? "ext.first" : "ext.last");
  const who = ({ extension, always }: Hook, index: number) => (
    <span className="row tight">
      <span className="ordinal">{index + 1}</span>
      <ExtensionLink name={extension} />
      {always && <Badge>{t("ext.always")}</Badge>}
    </span>
  );
  return (
    <section className="chain">
      <header className="row">
        <h2 className="mono grow">{point.name}</h2>
        <small className="muted">{t("ext.onFailure", { what: term("consequence", point.on_failure) })}</small>
      </header>
      <Table
        label={point.name}
        rows={point.hooks}
        columns={[
          { name: t("col.extension"), kind: "main", cell: who },
          { name: t("ext.priority"), kind: "number wide", cell: priority },
          { name: t("col.calls"), kind: "number wide", cell: (hook) => number(hook.calls) },
          { name: t("ext.mean"), kind: "number", cell: (hook) => micros(hook.calls ? hook.micros / hook.calls : null) },
          { name: t("ext.slowest"), kind: "number wide", cell: (hook) => micros(hook.calls ? hook.max_micros : null) },
          {
            name: t("ext.timeout"),
            kind: "number wide",
            cell: (hook) =>
              hook.timeout_ms ? micros(hook.timeout_ms * 1000) : <span className="muted">{t("ext.usual")}</span>,
          },
          { name: t("col.failures"), kind: "number", cell: (hook) => <FailureCount count={hook.failures} /> },
        ]}
      />
    </section>
  );
}

export function Failures({ failures }: { failures: Failure[] }) {
  const { t, term } = useText();
  if (failures.length === 0) return <Empty icon="check" title={t("ext.noFailures")} hint={t("ext.noFailuresHint")} />;
  return failures.map(({ at, extension, point, kind, error, consequence, session }, index) => (
    <section className="card" key={index}>
      <header className="row">
        <ExtensionLink name={extension} />
        <code className="tag">{point}</code>
        <Badge tone="bad">{term("failure", kind)}</Badge>
        <span className="muted">{term("consequence", consequence)}</span>
        <span className="grow" />
        {session && <Link to={path`/sessions/${session}`}>{t("timeline.title")}</Link>}
        <span className="muted">
          <Age at={at} />
        </span>
      </header>
      <p className="mono verbatim">{error}</p>
    </section>
  ));
}
