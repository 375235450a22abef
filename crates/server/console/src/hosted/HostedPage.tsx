// An extension's page: a built-in component, else a module, else a frame, else a placeholder.

import { useState } from "react";
import { useParams } from "react-router-dom";
import { useQuery } from "../api/query";
import type { Page as PageInfo } from "../api/types";
import { useText } from "../i18n";
import { Page } from "../ui/parts";
import { Boundary, Empty, Failed, Loaded } from "../ui/states";
import { BUILT_IN } from "./builtIn";
import { FramePage } from "./FramePage";
import { ModulePage } from "./ModulePage";

export function HostedPage() {
  const { extension = "", name = "" } = useParams();
  return <Found key={`${extension}/${name}`} extension={extension} name={name} />;
}

function Found({ extension, name }: { extension: string; name: string }) {
  const { t } = useText();
  // Read at each visit, since the tickets in the addresses expire.
  const query = useQuery<PageInfo[]>("/api/pages", "agent");
  const [attempt, setAttempt] = useState(0);
  const page = query.data?.find((page) => page.extension === extension && page.name === name);
  if (!query.data) return <Loaded query={query}>{() => null}</Loaded>;
  if (!page) return <Empty icon="puzzle" title={t("page.missing")} hint={t("page.missingHint", { extension, name })} />;

  const retry = () => {
    setAttempt(Date.now());
    query.reload();
  };
  const failed = (error: unknown) => (
    <Page title={page.title ?? name}>
      <Failed title={t("error.crash")} hint={t("page.failedHint", { extension })} error={error} retry={retry} />
    </Page>
  );
  return (
    <Boundary key={`${attempt} ${page.module} ${page.iframe}`} fallback={failed}>
      <Content page={page} attempt={attempt} />
    </Boundary>
  );
}

function Content({ page, attempt }: { page: PageInfo; attempt: number }) {
  const { t } = useText();
  const { component, module, iframe, extension } = page;
  const title = page.title ?? page.name;
  const BuiltIn = BUILT_IN.get(component ?? "");
  if (BuiltIn) return <BuiltIn page={page} />;
  if (module) {
    return (
      <Page title={title}>
        {/* A browser remembers that an address failed to import. */}
        <ModulePage page={page} url={attempt ? `${module}&attempt=${attempt}` : module} />
      </Page>
    );
  }
  return (
    <Page title={title} fill>
      {iframe ? (
        <FramePage page={page} url={iframe} />
      ) : (
        <Empty icon="puzzle" title={t("page.empty")} hint={t("page.emptyHint", { extension })} />
      )}
    </Page>
  );
}
