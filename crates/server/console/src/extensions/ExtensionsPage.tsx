import { useState } from "react";
import { useSearchParams } from "react-router-dom";
import { api } from "../api/client";
import { changed, useAction, useQuery } from "../api/query";
import type { Extension, Extensions } from "../api/types";
import { useText } from "../i18n";
import { Icon } from "../ui/Icon";
import { Choice, Filter, matches, Page } from "../ui/parts";
import { Empty, Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { Chains, ExtensionLink, FailureCount, Failures } from "./Chains";
import { Switch } from "./Switch";

export function ExtensionsPage() {
  const { t, moment, number } = useText();
  const query = useQuery<Extensions>("/api/extensions", "agent", "runs");
  const [search, setSearch] = useSearchParams();
  const view = ["chains", "failures"].find((name) => name === search.get("view")) ?? "installed";
  const reloading = useAction();
  const reload = () => reloading.run(() => api("POST", "/api/reload").finally(() => changed("agent")));
  const button = (
    <button disabled={reloading.busy} onClick={reload}>
      <Icon name="reload" /> {t("ext.reload")}
    </button>
  );
  return (
    <Page
      title={t("ext.title")}
      hint={query.data && t("ext.hint", { when: moment(query.data.loaded) })}
      actions={button}
    >
      <Loaded query={query}>
        {(all) => (
          <>
            {all.error ? (
              <Notice title={t("ext.refused")}>{all.error}</Notice>
            ) : (
              reloading.error && <Notice>{reloading.error.message}</Notice>
            )}
            {all.warnings.map((warning, index) => (
              <Notice key={index} tone="warn" past>
                {warning}
              </Notice>
            ))}
            <Choice
              label={t("ext.title")}
              value={view}
              onChange={(view) => setSearch({ view })}
              options={[
                ["installed", t("ext.installed")],
                ["chains", t("ext.chains")],
                [
                  "failures",
                  all.failures.length > 0 ? `${t("ext.failures")} (${number(all.failures.length)})` : t("ext.failures"),
                ],
              ]}
            />
            {view === "installed" && <Installed all={all} />}
            {view === "chains" && <Chains points={all.points} />}
            {view === "failures" && <Failures failures={all.failures} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Installed({ all }: { all: Extensions }) {
  const { t, number, micros } = useText();
  const [filter, setFilter] = useState("");
  // By name, so that a row stays where it is when it is switched.
  const rows = all.extensions
    .filter(({ name, tools }) => matches(filter, name, ...tools))
    .sort((a, b) => a.name.localeCompare(b.name));
  function gives(extension: Extension) {
    if (!extension.enabled) return t("ext.off");
    const hooks = all.points.flatMap((point) => point.hooks).filter((hook) => hook.extension === extension.name);
    const parts = { ...extension, hooks };
    return (["hooks", "tools", "commands", "routes", "pages", "channels"] as const)
      .filter((kind) => parts[kind].length > 0)
      .map((kind) => t(`ext.n.${kind}`, { n: parts[kind].length }))
      .join(" · ");
  }
  const describe = (row: Extension) => (
    <>
      <ExtensionLink name={row.name} />
      <small className="clip muted">{gives(row) || t("ext.idle")}</small>
    </>
  );
  return (
    <>
      <Filter label={t("filter")} value={filter} onChange={setFilter} />
      {rows.length === 0 ? (
        <Empty icon="puzzle" title={t("noMatch")} />
      ) : (
        <Table
          label={t("ext.installed")}
          rows={rows}
          id={({ name }) => name}
          columns={[
            { name: t("col.extension"), kind: "main", cell: describe },
            { name: t("ext.trust"), kind: "wide", cell: ({ trust }) => trust && <code className="tag">{trust}</code> },
            { name: t("col.calls"), kind: "number wide", cell: (row) => number(row.calls) },
            { name: t("col.time"), kind: "number wide", cell: (row) => micros(row.calls ? row.micros : null) },
            { name: t("col.failures"), kind: "number", cell: (row) => <FailureCount count={row.failures} /> },
            { name: t("ext.on"), kind: "number", cell: (row) => <Switch extension={row} points={all.points} /> },
          ]}
        />
      )}
    </>
  );
}
