import { useState } from "react";
import { Link } from "react-router-dom";
import { path } from "../api/client";
import { useQuery } from "../api/query";
import type { ApprovalRequest, RunEnd, Session } from "../api/types";
import { useShared } from "../app/shared";
import { useText } from "../i18n";
import { visible } from "../ui/Code";
import { Choice, Page } from "../ui/parts";
import { Empty, Loaded, Notice } from "../ui/states";
import { ApprovalCard } from "./ApprovalCard";

const AT_A_TIME = 30;

export function ApprovalsPage() {
  const { t } = useText();
  const { me, approvals } = useShared();
  const [shown, setShown] = useState<"all" | "admin">("all");
  const forAdmins = useQuery<ApprovalRequest[]>(shown === "admin" ? "/api/approvals?approver=admin" : null, "runs");
  const [most, setMost] = useState(AT_A_TIME);
  const [reply, setReply] = useState<RunEnd>();
  const sessions = useQuery<Session[]>("/api/sessions?limit=200", "runs").data;
  function origin({ session }: ApprovalRequest) {
    const { title, owner, user } = sessions?.find(({ id }) => id === session) ?? {};
    return (
      <Link className="clip origin" to={path`/chat/${session}`} title={t("approval.chat")}>
        {[owner ?? user, title || session].filter(Boolean).join(" · ")}
      </Link>
    );
  }
  const filter = me.admin && (
    <Choice
      label={t("approvals.filter")}
      value={shown}
      options={[
        ["all", t("approvals.all")],
        ["admin", t("approval.forAdmins")],
      ]}
      onChange={setShown}
    />
  );
  return (
    <Page title={t("approvals.title")} hint={t("approvals.hint")} actions={filter}>
      {reply && (reply.text || reply.outcome === "failed") && (
        <Notice tone={reply.outcome === "done" ? "good" : "bad"} title={reply.reason?.by ?? undefined}>
          {visible(reply.text || (reply.reason?.message ?? ""))}
        </Notice>
      )}
      <Loaded query={shown === "admin" ? forAdmins : approvals}>
        {(all) => (
          <>
            {all.length === 0 && <Empty icon="inbox" title={t("approvals.empty")} hint={t("approvals.emptyHint")} />}
            {all.slice(0, most).map((approval) => (
              <ApprovalCard key={approval.id} approval={approval} origin={origin(approval)} onReply={setReply} />
            ))}
            {all.length > most && <button onClick={() => setMost(most + AT_A_TIME)}>{t("more")}</button>}
          </>
        )}
      </Loaded>
    </Page>
  );
}
