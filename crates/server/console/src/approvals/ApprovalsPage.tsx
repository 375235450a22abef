import { useState } from "react";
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
  return (
    <Page title={t("approvals.title")} hint={t("approvals.hint")}>
      <Loaded query={approvals}>
        {(all) => (
          <>
            {all.length === 0 && <Empty icon="inbox" title={t("approvals.empty")} hint={t("approvals.emptyHint")} />}
            {all.slice(0, most).map((approval) => (
              <ApprovalCard key={approval.id} approval={approval} withSession />
            ))}
            {all.length > most && <button onClick={() => setMost(most + AT_A_TIME)}>{t("more")}</button>}
          </>
        )}
      </Loaded>
    </Page>
  );
}
