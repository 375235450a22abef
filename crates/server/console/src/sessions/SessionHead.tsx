import { NavLink } from "react-router-dom";
import { path } from "../api/client";
import { useText } from "../i18n";
import { Rename } from "./Rename";

export function SessionHead({ id, title, onRename }: { id: string; title: string; onRename: (title: string) => void }) {
  const { t } = useText();
  return (
    <header className="session-head">
      <h1 className="clip grow" title={id}>
        {title}
      </h1>
      <Rename id={id} title={title} onRename={onRename} />
      <nav className="choice" aria-label={t("timeline.views")}>
        <NavLink to={path`/chat/${id}`}>{t("chat.title")}</NavLink>
        <NavLink to={path`/sessions/${id}`}>{t("timeline.title")}</NavLink>
      </nav>
    </header>
  );
}
