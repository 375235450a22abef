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
import { Chart } from "./Chart";
import { amount, cachedOf, DAY, dayOf, tokensOf, type Measure } from "./totals";

const LARGEST = 10;

export function UsagePage() {
  const { t } = useText();
  const [period, setPeriod] = useState(30);
  const first = Date.parse(dayOf(Date.now())) - (period - 1) * DAY;
  const query = useQuery<UsageReport>(path`/api/usage?since=${dayOf(first)}`);
  const periods = [7, 30, 90].map((n): [number, string] => [n, t("usage.days", { n })]);
  return (
    <Page
      title={t("usage.title")}
      hint={t("usage.hint")}
      actions={<Choice label={t("usage.period")} value={period} options={periods} onChange={setPeriod} />}
    >
      <Loaded query={query}>
        {(usage) =>
          usage.total.calls > 0 ? (
            <Report usage={usage} first={first} period={period} />
          ) : (
            <Empty icon="chart" title={t("usage.empty")} />
          )
        }
      </Loaded>
    </Page>
  );
}

function Report({ usage, first, period }: { usage: UsageReport; first: number; period: number }) {
  const { t, compact, money, number } = useText();
  const { me } = useShared();
  const [measure, setMeasure] = useState<Measure>("tokens");
  const sessions = useQuery<Session[]>("/api/sessions?limit=200").data;
  const { total } = usage;
  const days = Array.from({ length: period }, (_, index) => first + index * DAY).map((at) => ({
    at,
    total: usage.by_day.find(({ day }) => day === dayOf(at)),
  }));
  const largest = <T extends Total>(rows: T[]) => rows.toSorted((a, b) => amount(measure, b) - amount(measure, a));
  const tiles = [
    [t("col.cost"), money(total.cost)],
    [t("usage.calls"), number(total.calls)],
    [t("usage.input"), compact(total.input), cachedOf(total) > 0 && t("usage.cached", { n: compact(cachedOf(total)) })],
    [t("usage.output"), compact(total.output)],
  ];
  const measures = (["tokens", "cost", "calls"] as const).map((name): [Measure, string] => [name, t(`col.${name}`)]);
  const sessionLink = ({ session }: { session: string }) => (
    <Link className="clip plain-link" to={path`/sessions/${session}`}>
      {sessions?.find(({ id }) => id === session)?.title || session}
    </Link>
  );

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
        <Chart days={days} measure={measure} />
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
