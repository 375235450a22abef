import { useState } from "react";
import { Link } from "react-router-dom";
import { path } from "../api/client";
import { useQuery } from "../api/query";
import type { ApprovalRequest, Session } from "../api/types";
import { useShared } from "../app/shared";
import { useText } from "../i18n";
import { Page } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { ApprovalCard } from "./ApprovalCard";

const AT_A_TIME = 30;

export function ApprovalsPage() {
  const { t } = useText();
  const { approvals } = useShared();
  const [most, setMost] = useState(AT_A_TIME);
  const sessions = useQuery<Session[]>("/api/sessions?limit=200", "runs").data;
  function origin({ session }: ApprovalRequest) {
    const { title, user } = sessions?.find(({ id }) => id === session) ?? {};
    return (
      <Link className="clip origin" to={path`/chat/${session}`} title={t("approval.chat")}>
        {[user, title || session].filter(Boolean).join(" · ")}
      </Link>
    );
  }
  return (
    <Page title={t("approvals.title")} hint={t("approvals.hint")}>
      <Loaded query={approvals}>
        {(all) => (
          <>
            {all.length === 0 && <Empty icon="inbox" title={t("approvals.empty")} hint={t("approvals.emptyHint")} />}
            {all.slice(0, most).map((approval) => (
              <ApprovalCard key={approval.id} approval={approval} origin={origin(approval)} />
            ))}
            {all.length > most && <button onClick={() => setMost(most + AT_A_TIME)}>{t("more")}</button>}
          </>
        )}
      </Loaded>
    </Page>
  );
}
