import { createElement, Suspense, useEffect, useMemo, useState, type ComponentType } from "react";
import { api, isRecord } from "../api/client";
import type { Listener } from "../api/socket";
import type { Page } from "../api/types";
import { text } from "../i18n";
import { Loading } from "../ui/states";
import { ownRoute, subscribeOwn, usePageContext } from "./host";

const PATIENCE = 30_000;

async function load(url: string) {
  const late = new Promise<never>((_, reject) => setTimeout(() => reject(new Error(text().t("page.slow"))), PATIENCE));
  const { default: found } = (await Promise.race([import(/* @vite-ignore */ url), late])) as { default?: unknown };
  // `memo` and `lazy` give objects.
  if (typeof found === "function" || (isRecord(found) && "$$typeof" in found)) return found as ComponentType<object>;
  throw new Error(text().t("page.noComponent"));
}

export function ModulePage({ page, url, onUse }: { page: Page; url: string; onUse: () => void }) {
  const [loaded, setLoaded] = useState<{ component: ComponentType<object> } | { error: unknown }>();
  useEffect(() => {
    load(url).then(
      (component) => setLoaded({ component }),
      (error: unknown) => setLoaded({ error }),
    );
  }, [url]);

  const context = usePageContext(page);
  const { extension } = page;
  const calls = useMemo(
    () => ({
      api: async (method: string, route: string, body?: unknown) =>
        api(method.toUpperCase(), ownRoute(extension, route), { body }),
      subscribe: (channel: string, listener: Listener) => subscribeOwn(extension, channel, listener),
    }),
    [extension],
  );

  if (!loaded) return <Loading />;
  if ("error" in loaded) throw loaded.error;
  // Not in the capture phase: drawing again then would reset a field before the page has its new value.
  return (
    <div className="module" onInput={onUse}>
      <Suspense fallback={<Loading />}>{createElement(loaded.component, { ...context, ...calls })}</Suspense>
    </div>
  );
}
