import { useEffect, useMemo, useState } from "react";
import { useParams } from "react-router-dom";
import { ApiError, path } from "../api/client";
import { useQuery } from "../api/query";
import type { ExtensionTotal, Node, Spent, Timeline, WholeSession } from "../api/types";
import { useText } from "../i18n";
import { Badge, Choice, Filter, useTitle } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { SessionHead } from "./SessionHead";
import { marksOf, search, withoutRepeats, type Mark } from "./timeline";
import { TimelineNode, verdictTone } from "./TimelineNode";

const OPEN_RUNS = 3;
const OPEN_MATCHES = 20;
const WHILE_RUNNING_EVERY = 3000;

function firstWords(nodes: Node[] = []): string | undefined {
  for (const node of nodes) {
    const words =
      node.type === "message" && !node.is_extension ? node.text.trim().split("\n")[0] : firstWords(node.children);
    if (words) return words.slice(0, 80);
  }
}

export function TimelinePage() {
  const { t } = useText();
  const { id = "" } = useParams();
  const query = useQuery<Timeline>(path`/api/sessions/${id}/explain`, "runs");
  const session = useQuery<WholeSession>(path`/api/sessions/${id}`);
  const title = session.data?.title || (firstWords(query.data?.nodes) ?? id);
  useTitle(title);

  // The server tells of a run's start and end, but not of its steps.
  const { data, reload } = query;
  useEffect(() => {
    if (data?.nodes.findLast((node) => node.type === "run")?.outcome !== null) return;
    const timer = setTimeout(reload, WHILE_RUNNING_EVERY);
    return () => clearTimeout(timer);
  }, [data, reload]);

  if (query.error instanceof ApiError && query.error.status === 404) {
    return <Empty icon="list" title={t("chat.missing")} hint={t("chat.missingHint")} />;
  }
  return (
    <>
      <SessionHead id={id} title={title} onRename={session.reload} />
      <div className="page" key={id}>
        <Loaded query={query}>
          {({ nodes, extensions, spent }) => (
            <>
              {nodes.length === 0 ? <Empty icon="clock" title={t("timeline.empty")} /> : <Runs nodes={nodes} />}
              {extensions.length > 0 && <ByExtension rows={extensions} />}
              {spent.length > 0 && <ByModel rows={spent} />}
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}

function Runs({ nodes }: { nodes: Node[] }) {
  const { t } = useText();
  const [filter, setFilter] = useState("");
  const [only, setOnly] = useState<"all" | Mark>("all");
  const runs = useMemo(() => withoutRepeats(nodes).map((node, key) => ({ key, node, marks: marksOf(node) })), [nodes]);
  const shown = runs
    .filter(({ marks }) => only === "all" || marks.has(only))
    .flatMap((run) => search([run.node], filter).map((node) => ({ ...run, node })));
  const open = only === "all" && !filter.trim() ? OPEN_RUNS : OPEN_MATCHES;
  return (
    <>
      <div className="row">
        <Filter label={t("timeline.filter")} value={filter} onChange={setFilter} />
        <Choice
          label={t("timeline.only")}
          value={only}
          onChange={setOnly}
          options={[
            ["all", t("approvals.all")],
            ["denied", t("timeline.denials")],
            ["failed", t("timeline.failures")],
          ]}
        />
      </div>
      {shown.length === 0 && <Empty icon="list" title={t("noMatch")} />}
      {shown.map(({ key, node, marks }, index) => (
        <TimelineNode key={key} node={node} marks={marks} open={index >= shown.length - open} />
      ))}
    </>
  );
}

function ByExtension({ rows }: { rows: ExtensionTotal[] }) {
  const { t, term, number, micros } = useText();
  const deeds = ({ verdicts, skipped, calls, rebases, entries }: ExtensionTotal) => {
    const done = Object.entries({ ...verdicts, skipped, calls, rebases, entries }).filter(([, times]) => times > 0);
    if (done.length === 0) return <span className="muted">{t("verdict.passed")}</span>;
    return (
      <div className="row tight">
        {done.map(([verdict, times]) => (
          <Badge key={verdict} tone={verdictTone(verdict)}>
            {term("verdict", verdict)} × {number(times)}
          </Badge>
        ))}
      </div>
    );
  };
  return (
    <>
      <h2>{t("timeline.extensions")}</h2>
      <Table
        label={t("timeline.extensions")}
        rows={rows}
        columns={[
          { name: t("col.extension"), cell: (row) => row.extension },
          { name: t("timeline.did"), kind: "main", cell: deeds },
          { name: t("timeline.added"), kind: "number wide", cell: (row) => number(row.tokens || null) },
          { name: t("col.time"), kind: "number wide", cell: (row) => micros(row.micros || null) },
        ]}
      />
    </>
  );
}

function ByModel({ rows }: { rows: Spent[] }) {
  const { t, number, micros, money } = useText();
  return (
    <>
      <h2>{t("timeline.models")}</h2>
      <Table
        label={t("timeline.models")}
        rows={rows}
        columns={[
          { name: t("col.model"), kind: "main", cell: (row) => row.model },
          { name: t("timeline.purpose"), kind: "wide", cell: (row) => row.purpose },
          { name: t("col.calls"), kind: "number wide", cell: (row) => number(row.attempts) },
          { name: t("col.failures"), kind: "number wide", cell: (row) => number(row.failures) },
          { name: t("col.input"), kind: "number", cell: (row) => number(row.input) },
          { name: t("col.output"), kind: "number", cell: (row) => number(row.output) },
          { name: t("col.cost"), kind: "number", cell: (row) => money(row.cost) },
          { name: t("col.time"), kind: "number wide", cell: (row) => micros(row.millis * 1000) },
        ]}
      />
    </>
  );
}
