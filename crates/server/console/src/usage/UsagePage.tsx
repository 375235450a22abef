import { useState, type ReactNode } from "react";
import { Link } from "react-router-dom";
import { path } from "../api/client";
import { useQuery } from "../api/query";
import type { Session, Total, UsageReport } from "../api/types";
import { useShared } from "../app/shared";
import { useText } from "../i18n";
import { Choice, Fold, Page } from "../ui/parts";
import { Empty, Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { Chart, type Bar } from "./Chart";
import { amount, cachedOf, DAY, dayOf, tokensOf, type Measure } from "./totals";

const LARGEST = 10;
/** How many sessions are asked for their titles. */
const TITLED = 200;
/** A longer range has a bar for each of several days. */
const MOST_BARS = 92;

interface Range {
  since: string;
  until: string;
}

export function UsagePage() {
  const { t } = useText();
  // A number of days is counted by the server, whose today may not be the browser's.
  const [period, setPeriod] = useState<number | Range>(30);
  const range = typeof period === "number" ? undefined : period;
  const isValid = !range || (range.since !== "" && range.since <= range.until);
  const search = range ? path`since=${range.since}&until=${range.until}` : path`days=${Number(period)}`;
  const query = useQuery<UsageReport>(isValid ? `/api/usage?${search}` : null);
  const rangeUntil = (today: string) =>
    range ?? { since: dayOf(Date.parse(today) - (Number(period) - 1) * DAY), until: today };
  const periods: [number, string][] = [
    [1, t("usage.today")],
    ...[7, 30, 90].map((n): [number, string] => [n, t("usage.days", { n })]),
    [0, t("usage.range")],
  ];
  const choose = (days: number) => setPeriod(days || rangeUntil(query.data?.today ?? dayOf(Date.now())));
  const hint = query.data && t("usage.hint", { offset: query.data.utc_offset });
  const actions = isValid && (
    <>
      <button onClick={query.reload}>{t("usage.refresh")}</button>
      <a className="button" href={`/api/usage.csv?${search}`} download>
        {t("usage.csv")}
      </a>
    </>
  );
  return (
    <Page title={t("usage.title")} hint={hint} actions={actions}>
      <div className="row">
        <Choice label={t("usage.period")} value={range ? 0 : Number(period)} options={periods} onChange={choose} />
        {range &&
          (["since", "until"] as const).map((end) => (
            <input
              key={end}
              type="date"
              aria-label={t(end === "since" ? "usage.from" : "usage.until")}
              max="9999-12-31"
              value={range[end]}
              onChange={(event) => setPeriod({ ...range, [end]: event.target.value })}
            />
          ))}
      </div>
      {isValid ? (
        <Loaded query={query}>
          {(usage) =>
            usage.total.calls > 0 ? (
              <Report usage={usage} range={rangeUntil(usage.today)} />
            ) : (
              <Empty icon="chart" title={t("usage.empty")} />
            )
          }
        </Loaded>
      ) : (
        <Notice tone="plain">{t("usage.backwards")}</Notice>
      )}
    </Page>
  );
}

/** Days are dates with no zone, so they are counted as if they were in UTC. */
function barsOf({ by_day }: UsageReport, { since, until }: Range): Bar[] {
  const first = Date.parse(since);
  const last = Date.parse(until);
  const days = (last - first) / DAY + 1;
  const width = Math.ceil(days / MOST_BARS);
  return Array.from({ length: Math.ceil(days / width) }, (_, index) => {
    const at = first + index * width * DAY;
    const end = Math.min(at + (width - 1) * DAY, last);
    return { at, end, totals: by_day.filter(({ day }) => dayOf(at) <= day && day <= dayOf(end)) };
  });
}

function Report({ usage, range }: { usage: UsageReport; range: Range }) {
  const { t, compact, money, number } = useText();
  const { me } = useShared();
  const [measure, setMeasure] = useState<Measure>("tokens");
  const sessions = useQuery<Session[]>(path`/api/sessions?limit=${TITLED}`, "runs").data;
  const { total } = usage;
  const largest = <T extends Total>(rows: T[]) => rows.toSorted((a, b) => amount(measure, b) - amount(measure, a));
  const tiles = [
    [t("col.cost"), money(total.cost)],
    [t("usage.calls"), number(total.calls)],
    [t("usage.input"), compact(total.input), cachedOf(total) > 0 && t("usage.cached", { n: compact(cachedOf(total)) })],
    [t("usage.output"), compact(total.output)],
  ];
  const measures = (["tokens", "cost", "calls"] as const).map((name): [Measure, string] => [name, t(`col.${name}`)]);
  function sessionLink({ session: id }: { session: string }) {
    const session = sessions?.find((session) => session.id === id);
    const isDeleted = !session && sessions && sessions.length < TITLED;
    if (id === "" || isDeleted) {
      return <span className="clip muted">{id ? t("usage.deleted", { id }) : t("usage.unsaved")}</span>;
    }
    return (
      <Link className="clip plain-link" to={path`/sessions/${id}`}>
        {session?.title || id}
      </Link>
    );
  }

  return (
    <>
      <dl className="tiles">
        {tiles.map(([name, value, note], index) => (
          <div className="card" key={index}>
            <dt className="muted">{name}</dt>
            <dd>
              {value} {note && <small className="muted">{note}</small>}
            </dd>
          </div>
        ))}
      </dl>
      {total.partial && <Notice tone="plain">{t("usage.partial")}</Notice>}
      <section className="card">
        <header className="row">
          <h2 className="grow">{t("usage.daily")}</h2>
          <Choice label={t("usage.measure")} value={measure} options={measures} onChange={setMeasure} />
        </header>
        <Chart bars={barsOf(usage, range)} measure={measure} />
        <Fold className="aside" summary={t("usage.figures")}>
          <Totals label={t("usage.daily")} column={t("col.day")} rows={usage.by_day} name={({ day }) => day} />
        </Fold>
      </section>
      <h2>{t("usage.byModel")}</h2>
      <Totals
        label={t("usage.byModel")}
        column={t("col.model")}
        rows={largest(usage.by_model)}
        name={({ model }) => model}
      />
      {me.admin && (
        <>
          <h2>{t("usage.byUser")}</h2>
          <Totals
            label={t("usage.byUser")}
            column={t("col.user")}
            rows={largest(usage.by_user)}
            name={({ user }) => user}
          />
        </>
      )}
      <h2>{t("usage.bySession")}</h2>
      <Totals
        label={t("usage.bySession")}
        column={t("col.session")}
        rows={largest(usage.by_session).slice(0, LARGEST)}
        name={sessionLink}
      />
    </>
  );
}

function Totals<T extends Total>(props: { label: string; column: string; rows: T[]; name: (row: T) => ReactNode }) {
  const { t, money, number } = useText();
  return (
    <Table
      label={props.label}
      rows={props.rows}
      columns={[
        { name: props.column, kind: "main", cell: props.name },
        { name: t("col.calls"), kind: "number wide", cell: (row) => number(row.calls) },
        { name: t("col.input"), kind: "number wide", cell: (row) => number(row.input) },
        { name: t("col.output"), kind: "number wide", cell: (row) => number(row.output) },
        { name: t("col.cached"), kind: "number wide", cell: (row) => number(cachedOf(row)) },
        { name: t("col.tokens"), kind: "number", cell: (row) => number(tokensOf(row)) },
        {
          name: t("col.cost"),
          kind: "number",
          cell: (row) => (row.partial && row.cost !== null ? "≥ " : "") + money(row.cost),
        },
      ]}
    />
  );
}
