import type { ReactNode } from "react";
import { NavLink } from "react-router-dom";
import { api, path } from "../api/client";
import { useAction, useQuery } from "../api/query";
import type { Page } from "../api/types";
import { hasExpired } from "../approvals/expiry";
import { useText } from "../i18n";
import { Icon, PageIcon } from "../ui/Icon";
import { IconButton } from "../ui/parts";
import { Notice, Spinner } from "../ui/states";
import { language, themeChoice, useThemeChoice } from "./preferences";
import { useShared } from "./shared";

function Item(props: { to: string; icon?: string | null; name: string; end?: boolean; children?: ReactNode }) {
  return (
    <NavLink to={props.to} end={props.end} className="item">
      {props.icon !== undefined && <PageIcon name={props.icon} />}
      <span className="clip">{props.name}</span>
      {props.children}
    </NavLink>
  );
}

const Group = ({ name, children }: { name: string; children: ReactNode }) => (
  <div role="group" aria-label={name}>
    <p className="group clip">{name}</p>
    {children}
  </div>
);

export function Sidebar({ onClose, onPick }: { onClose: () => void; onPick: () => void }) {
  const { t } = useText();
  const { me, approvals, recent } = useShared();
  const pages = useQuery<Page[]>("/api/pages", "agent").data ?? [];
  const categoryOf = (page: Page) => page.category ?? t("nav.pages");
  const waiting = approvals.data?.length ?? 0;

  return (
    <aside className="sidebar">
      <div className="brand">
        <img src="/icon.svg" alt="" width={26} height={26} />
        <strong>Tenon</strong>
        <span className="muted">{me.version}</span>
        <IconButton className="quiet drawer-button" icon="close" label={t("nav.close")} onClick={onClose} />
      </div>
      <nav aria-label={t("nav.main")} onClick={({ target }) => (target as Element).closest("a") && onPick()}>
        <Item to="/chat" end icon="plus" name={t("chat.new")} />
        <Item to="/sessions" icon="list" name={t("sessions.title")} />
        <Item to="/approvals" icon="inbox" name={t("approvals.title")}>
          {waiting > 0 && <span className="badge warn">{waiting}</span>}
        </Item>
        <Item to="/usage" icon="chart" name={t("usage.title")} />
        <Item to="/models" icon="chip" name={t("models.title")} />
        {me.admin && (
          <Group name={t("nav.admin")}>
            <Item to="/extensions" icon="puzzle" name={t("ext.title")} />
            <Item to="/logs" icon="terminal" name={t("logs.title")} />
          </Group>
        )}
        {[...new Set(pages.map(categoryOf))].map((category) => (
          <Group key={category} name={category}>
            {pages
              .filter((page) => categoryOf(page) === category)
              .map(({ extension, name, title, icon }) => (
                <Item
                  key={`${extension}/${name}`}
                  to={path`/ext/${extension}/${name}`}
                  icon={icon}
                  name={title ?? name}
                />
              ))}
          </Group>
        ))}
        {recent.length > 0 && (
          <Group name={t("nav.recent")}>
            {recent.map((session) => (
              <Item key={session.id} to={path`/chat/${session.id}`} name={session.title || session.id}>
                {session.running && <Spinner />}
                {!session.running && session.outcome === "waiting" && !hasExpired(session.approvals) && (
                  <span className="dot warn" role="img" aria-label={t("outcome.waiting")} />
                )}
              </Item>
            ))}
          </Group>
        )}
      </nav>
      <Account />
    </aside>
  );
}

const THEMES = {
  system: { icon: "screen", next: "light" },
  light: { icon: "sun", next: "dark" },
  dark: { icon: "moon", next: "system" },
} as const;

function Account() {
  const { t, language: spoken } = useText();
  const { me } = useShared();
  const theme = useThemeChoice();
  const leaving = useAction();
  async function logOut() {
    await api("POST", "/api/logout");
    location.assign("/login");
  }
  return (
    <>
      {leaving.error && <Notice>{leaving.error.message}</Notice>}
      <div className="account">
        <Icon name="user" />
        <span className="clip" title={t(me.admin ? "role.admin" : "role.user")}>
          {me.user}
        </span>
        <button
          className="quiet square"
          lang={spoken === "en" ? "zh-CN" : "en"}
          aria-label={t("nav.language")}
          title={t("nav.language")}
          onClick={() => language.set(spoken === "en" ? "zh" : "en")}
        >
          {spoken === "en" ? "中" : "EN"}
        </button>
        <IconButton
          icon={THEMES[theme].icon}
          label={t(`theme.${theme}`)}
          onClick={() => themeChoice.set(THEMES[theme].next)}
        />
        <IconButton icon="logout" label={t("nav.logout")} onClick={() => leaving.run(logOut)} />
      </div>
    </>
  );
}
