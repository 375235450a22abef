// The components that a page can name, with no code of its own.

import type { ComponentType } from "react";
import { isRecord } from "../api/client";
import { useQuery } from "../api/query";
import type { Page as PageInfo } from "../api/types";
import { ApprovalsPage } from "../approvals/ApprovalsPage";
import { ExtensionPage } from "../extensions/ExtensionPage";
import { useText } from "../i18n";
import { Feed } from "../logs/Feed";
import { LogsPage } from "../logs/LogsPage";
import { ModelsPage } from "../models/ModelsPage";
import { SessionsPage } from "../sessions/SessionsPage";
import { asText } from "../ui/Code";
import { IconButton, Page } from "../ui/parts";
import { Empty, Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { UsagePage } from "../usage/UsagePage";
import { ownRoute } from "./host";

interface Props {
  page: PageInfo;
}

function RouteTable({ page }: Props) {
  const { t } = useText();
  const title = page.title ?? page.name;
  const query = useQuery<unknown>(ownRoute(page.extension, `/${page.name}`), "runs");
  function table(rows: unknown) {
    if (!Array.isArray(rows) || !rows.every(isRecord)) return <Notice>{t("page.notRows")}</Notice>;
    if (rows.length === 0) return <Empty icon="list" title={t("logs.empty")} />;
    const names = [...new Set(rows.flatMap((row) => Object.keys(row)))];
    const columns = names.map((name) => ({
      name,
      cell: (row: Record<string, unknown>) => <span className="verbatim">{asText(row[name] ?? "")}</span>,
    }));
    return <Table label={title} rows={rows} columns={columns} />;
  }
  return (
    <Page
      title={title}
      actions={<IconButton className="" icon="reload" label={t("ext.reload")} onClick={query.reload} />}
    >
      <Loaded query={query}>{table}</Loaded>
    </Page>
  );
}

const ChannelFeed = ({ page }: Props) => (
  <Page title={page.title ?? page.name} fill>
    <Feed channel={`${page.extension}/${page.name}`} />
  </Page>
);

export const BUILT_IN = new Map<string, ComponentType<Props>>([
  ["table", RouteTable],
  ["feed", ChannelFeed],
  ["settings", ({ page }: Props) => <ExtensionPage name={page.extension} />],
  ["sessions", SessionsPage],
  ["approvals", ApprovalsPage],
  ["usage", UsagePage],
  ["models", ModelsPage],
  ["logs", LogsPage],
]);
