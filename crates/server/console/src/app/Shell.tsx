// The frame: a side bar, which is a drawer on a phone, and the page.

import { useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { Link, Outlet, useLocation, useMatch } from "react-router-dom";
import { useConnection } from "../api/socket";
import { useText } from "../i18n";
import { Icon } from "../ui/Icon";
import { IconButton } from "../ui/parts";
import { Failed, Isolated, Spinner } from "../ui/states";
import { useShared } from "./shared";
import { Sidebar } from "./Sidebar";

const PHONE = matchMedia("(max-width: 820px)");

export function Shell() {
  const { t } = useText();
  const { key } = useLocation();
  const hosted = useMatch("/ext/:extension/:name/*")?.pathnameBase;
  const waiting = useShared().approvals.data?.length ?? 0;
  const lost = useConnection() === "lost";
  const [open, setOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const frame = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const close = () => setOpen(false);
    PHONE.addEventListener("change", close);
    return () => PHONE.removeEventListener("change", close);
  }, []);

  function toggle(now: boolean) {
    flushSync(() => setOpen(now));
    frame.current?.querySelector<HTMLElement>(now ? ".sidebar .drawer-button" : ".topbar .drawer-button")?.focus();
  }

  return (
    <div
      ref={frame}
      className={open ? "shell open" : "shell"}
      onKeyDown={({ key }) => open && key === "Escape" && toggle(false)}
    >
      <button className="skip" inert={open} onClick={() => main.current?.focus()}>
        {t("nav.skip")}
      </button>
      <Sidebar onClose={() => toggle(false)} onPick={() => setOpen(false)} />
      <div className="scrim" onClick={() => toggle(false)} />
      <div className="content" inert={open}>
        <header className="topbar">
          <IconButton className="quiet drawer-button" icon="menu" label={t("nav.open")} onClick={() => toggle(true)} />
          <strong>Tenon</strong>
          {waiting > 0 && (
            <Link className="badge warn" to="/approvals">
              {t("approvals.count", { n: waiting })}
            </Link>
          )}
          <Link className="button quiet square" to="/chat" aria-label={t("chat.new")}>
            <Icon name="plus" />
          </Link>
        </header>
        {lost && (
          <div className="offline" role="status">
            <Spinner /> {t("offline")}
          </div>
        )}
        <main ref={main} tabIndex={-1}>
          <Isolated
            id={hosted ?? ""}
            resetOn={key}
            fallback={(error, retry) => <Failed title={t("error.crash")} error={error} retry={retry} />}
          >
            <Outlet />
          </Isolated>
        </main>
      </div>
    </div>
  );
}
