import { useEffect, useSyncExternalStore } from "react";
import { Navigate, Outlet, Route, Routes } from "react-router-dom";
import { path } from "../api/client";
import { useQuery, watchServer } from "../api/query";
import type { ApprovalRequest, Me, Session } from "../api/types";
import { ApprovalsPage } from "../approvals/ApprovalsPage";
import { ChatPage } from "../chat/ChatPage";
import { ExtensionPage } from "../extensions/ExtensionPage";
import { ExtensionsPage } from "../extensions/ExtensionsPage";
import { HostedPage } from "../hosted/HostedPage";
import { useText } from "../i18n";
import { LogsPage } from "../logs/LogsPage";
import { ModelsPage } from "../models/ModelsPage";
import { SessionsPage } from "../sessions/SessionsPage";
import { TimelinePage } from "../sessions/TimelinePage";
import { pageTitle } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { UsagePage } from "../usage/UsagePage";
import { Shared, useShared } from "./shared";
import { Shell } from "./Shell";

const RECENT = 8;

export function App() {
  const me = useQuery<Me>("/api/me", "agent");
  return me.data ? <Console me={me.data} /> : <Loaded query={me}>{() => null}</Loaded>;
}

function Console({ me }: { me: Me }) {
  const { t } = useText();
  const approvals = useQuery<ApprovalRequest[]>("/api/approvals", "runs");
  const recent = useQuery<Session[]>(path`/api/sessions?user=${me.user}&limit=${RECENT}`, "runs").data ?? [];
  useEffect(watchServer, []);

  const title = useSyncExternalStore(pageTitle.subscribe, pageTitle.get);
  const waiting = approvals.data?.length;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title && `${title} · `}Tenon`;
  }, [title, waiting]);

  return (
    <Shared value={{ me, approvals, recent }}>
      <Routes>
        <Route element={<Shell />}>
          <Route index element={<Navigate to="/chat" replace />} />
          <Route path="chat/:id?" element={<ChatPage />} />
          <Route path="sessions" element={<SessionsPage />} />
          <Route path="sessions/:id" element={<TimelinePage />} />
          <Route path="approvals" element={<ApprovalsPage />} />
          <Route path="usage" element={<UsagePage />} />
          <Route path="models" element={<ModelsPage />} />
          <Route element={<AdminsOnly />}>
            <Route path="extensions" element={<ExtensionsPage />} />
            <Route path="extensions/:name" element={<ExtensionPage />} />
            <Route path="logs" element={<LogsPage />} />
          </Route>
          <Route path="ext/:extension/:name/*" element={<HostedPage />} />
          <Route path="*" element={<Empty icon="file" title={t("error.notFound")} hint={t("error.notFoundHint")} />} />
        </Route>
      </Routes>
    </Shared>
  );
}

function AdminsOnly() {
  const { t } = useText();
  return useShared().me.admin ? <Outlet /> : <Empty icon="shield" title={t("error.adminOnly")} />;
}
