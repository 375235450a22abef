import { useSearchParams } from "react-router-dom";
import { useText } from "../i18n";
import { Choice, Page } from "../ui/parts";
import { Feed } from "./Feed";

export function LogsPage() {
  const { t } = useText();
  const [search, setSearch] = useSearchParams();
  const channel = search.get("source") === "bot" ? "bot" : "logs";
  const sources: [string, string][] = [
    ["logs", t("logs.server")],
    ["bot", t("logs.bot")],
  ];
  const choice = (
    <Choice label={t("logs.source")} value={channel} options={sources} onChange={(source) => setSearch({ source })} />
  );
  return (
    <Page title={t("logs.title")} hint={t("logs.hint")} actions={choice} fill>
      <Feed key={channel} channel={channel} />
    </Page>
  );
}
