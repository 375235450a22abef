// An extension's page: a built-in component, else a module, else a frame, else a placeholder.

import { useEffect, useState, type ReactNode } from "react";
import { useParams } from "react-router-dom";
import { useQuery } from "../api/query";
import type { Page as PageInfo } from "../api/types";
import { Refused } from "../extensions/Refused";
import { useText } from "../i18n";
import { Page } from "../ui/parts";
import { Empty, Failed, Isolated, Loaded, Notice } from "../ui/states";
import { BUILT_IN } from "./builtIn";
import { FramePage } from "./FramePage";
import { ModulePage } from "./ModulePage";

const WHILE_BROKEN_EVERY = 2000;

export function HostedPage() {
  const { extension = "", name = "" } = useParams();
  return <Found key={`${extension}/${name}`} extension={extension} name={name} />;
}

function Found({ extension, name }: { extension: string; name: string }) {
  const { t } = useText();
  // Read at each visit, since the tickets in the addresses expire.
  const query = useQuery<PageInfo[]>("/api/pages", "agent");
  const latest = query.data?.find((page) => page.extension === extension && page.name === name);
  // The addresses that are shown stay until the files change, and after that if the user has typed there.
  const [shown, show] = useState<PageInfo>();
  const [isInUse, setInUse] = useState(false);
  const [attempt, setAttempt] = useState(0);
  const isOutdated = latest !== undefined && latest.version !== shown?.version;
  if (isOutdated && !isInUse) show(latest);
  const page = latest && shown && { ...latest, module: shown.module, iframe: shown.iframe, version: shown.version };

  const retry = () => {
    show(latest);
    setAttempt(Date.now());
    query.reload();
  };
  const failed = (error: unknown) => (
    <Page title={page?.title ?? name}>
      <Refused />
      <Failed title={t("error.crash")} hint={t("page.failedHint", { extension })} error={error} retry={retry} />
      <WatchForRepair setInUse={setInUse} reload={query.reload} />
    </Page>
  );
  const notices = (
    <>
      <Refused />
      {isOutdated && (
        <Notice tone="accent" title={t("page.outdated")}>
          <button onClick={() => setInUse(false)}>{t("page.update")}</button>
        </Notice>
      )}
    </>
  );
  return (
    <Isolated id={page ? `${attempt} ${page.version} ${page.component}` : ""} fallback={failed}>
      {page ? (
        <Content page={page} attempt={attempt} notices={notices} onUse={() => setInUse(true)} />
      ) : query.data ? (
        <Empty icon="puzzle" title={t("page.missing")} hint={t("page.missingHint", { extension, name })} />
      ) : (
        <Loaded query={query}>{() => null}</Loaded>
      )}
    </Isolated>
  );
}

/** The server does not tell when only a page's own files change. */
function WatchForRepair({ setInUse, reload }: { setInUse: (isInUse: boolean) => void; reload: () => void }) {
  useEffect(() => {
    setInUse(false);
    const timer = setInterval(() => document.hidden || reload(), WHILE_BROKEN_EVERY);
    return () => clearInterval(timer);
  }, [setInUse, reload]);
  return null;
}

function Content(props: { page: PageInfo; attempt: number; notices: ReactNode; onUse: () => void }) {
  const { t } = useText();
  const { page, attempt, notices, onUse } = props;
  const { component, module, iframe, extension, version } = page;
  const title = page.title ?? page.name;
  const BuiltIn = BUILT_IN.get(component ?? "");
  if (BuiltIn) return <BuiltIn page={page} />;
  if (module) {
    // A browser remembers that an address failed to import. The server takes any version.
    const url = attempt ? module.replace(`.${version}/`, `.${version}-${attempt}/`) : module;
    return (
      <Page title={title}>
        {notices}
        <ModulePage page={page} url={url} onUse={onUse} />
      </Page>
    );
  }
  return (
    <Page title={title} fill>
      {notices}
      {iframe ? (
        <FramePage page={page} url={iframe} onUse={onUse} />
      ) : (
        <Empty icon="puzzle" title={t("page.empty")} hint={t("page.emptyHint", { extension })} />
      )}
    </Page>
  );
}
