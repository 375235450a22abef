import { useEffect, useState } from "react";
import { Link, useSearchParams } from "react-router-dom";
import { api, path } from "../api/client";
import { changed, useQuery } from "../api/query";
import type { Session } from "../api/types";
import { useShared } from "../app/shared";
import { hasExpired } from "../approvals/expiry";
import { useText } from "../i18n";
import { visible } from "../ui/Code";
import { Icon } from "../ui/Icon";
import { Age, Confirm, Filter, IconButton, OutcomeBadge, Page } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { Rename } from "./Rename";

const A_PAGE = 100;
const LONGEST_SEARCH = 200;
const TYPING_PAUSE = 250;
const nameOf = ({ title, id }: Session) => title || id;

export function SessionsPage() {
  const { t } = useText();
  const { me } = useShared();
  const [search, setSearch] = useSearchParams();
  const page = Math.max(1, parseInt(search.get("page") ?? "") || 1);
  const q = search.get("q") ?? "";
  // One more than is shown tells whether there is another page.
  const listing = path`/api/sessions?limit=${A_PAGE + 1}&offset=${(page - 1) * A_PAGE}`;
  const query = useQuery<Session[]>(q ? listing + path`&q=${q}` : listing, "runs");
  const turnTo = (page: number) => setSearch({ ...(q && { q }), page: String(page) });
  // The search is kept in the address, so that Back returns to its results.
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      const q = [...typed].slice(0, LONGEST_SEARCH).join("");
      setSearch(q.trim() ? { q } : {}, { replace: true });
    }, TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [typed, setSearch]);
  if (typed === q) setTyped(undefined);
  const [doomed, setDoomed] = useState<Session>();

  const columns: (Column<Session> | false)[] = [
    {
      name: t("col.session"),
      kind: "main",
      cell: (session) => (
        <>
          <Link className="clip plain-link" to={path`/sessions/${session.id}`} title={session.id}>
            {nameOf(session)}
          </Link>
          {session.snippet && <small className="snippet muted">{visible(session.snippet)}</small>}
        </>
      ),
    },
    me.admin && { name: t("col.user"), kind: "wide", cell: ({ owner, user }) => owner ?? user },
    {
      name: t("col.status"),
      cell: (row) => <OutcomeBadge outcome={row.outcome} running={row.running} expired={hasExpired(row.approvals)} />,
    },
    { name: t("col.updated"), kind: "wide", cell: ({ updated }) => <Age at={updated} /> },
    {
      name: t("col.actions"),
      kind: "actions",
      cell: (session) => (
        <>
          <Link
            className="button quiet square wide"
            to={path`/chat/${session.id}`}
            title={t("approval.chat")}
            aria-label={t("sessions.chat", { title: nameOf(session) })}
          >
            <Icon name="chat" />
          </Link>
          <Rename id={session.id} title={nameOf(session)} />
          <IconButton
            icon="trash"
            label={t("sessions.deleteOne", { title: nameOf(session) })}
            disabled={session.running}
            onClick={() => setDoomed(session)}
          />
        </>
      ),
    },
  ];

  function list(all: Session[]) {
    if (all.length === 0 && page === 1 && !q) {
      return (
        <Empty icon="chat" title={t("sessions.empty")} hint={t("sessions.emptyHint")}>
          <Link className="button primary" to="/chat">
            {t("chat.new")}
          </Link>
        </Empty>
      );
    }
    const rows = all.slice(0, A_PAGE);
    return (
      <>
        {rows.length > 0 ? (
          <Table label={t("sessions.title")} columns={columns} rows={rows} id={({ id }) => id} />
        ) : (
          <Empty icon="list" title={t("noMatch")} />
        )}
        {(page > 1 || all.length > A_PAGE) && (
          <div className="row end">
            <button disabled={page === 1} onClick={() => turnTo(page - 1)}>
              {t("sessions.newer")}
            </button>
            <button disabled={all.length <= A_PAGE} onClick={() => turnTo(page + 1)}>
              {t("sessions.older")}
            </button>
          </div>
        )}
      </>
    );
  }

  return (
    <Page title={t("sessions.title")} hint={t("sessions.hint")}>
      <Filter label={t("sessions.search")} value={typed ?? q} onChange={setTyped} />
      <Loaded query={query}>{list}</Loaded>
      {doomed && (
        <Confirm
          title={t("sessions.deleteAsk")}
          hint={t("sessions.deleteHint", { title: nameOf(doomed) })}
          verb={t("sessions.delete")}
          action={() => api("DELETE", path`/api/sessions/${doomed.id}`).then(() => changed("runs"))}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </Page>
  );
}
