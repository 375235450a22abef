import { useParams } from "react-router-dom";
import { path } from "../api/client";
import { useQuery } from "../api/query";
import type { ExtensionWithSettings, Extensions } from "../api/types";
import { useText } from "../i18n";
import { Facts, Page } from "../ui/parts";
import { Loaded } from "../ui/states";
import { Chains, Failures } from "./Chains";
import { Refused } from "./Refused";
import { Settings } from "./Settings";
import { Switch } from "./Switch";

const tags = (names: string[]) =>
  names.length > 0 && (
    <span className="row tight">
      {names.map((name) => (
        <code className="tag" key={name}>
          {name}
        </code>
      ))}
    </span>
  );

export function ExtensionPage(props: { name?: string }) {
  const { t } = useText();
  const params = useParams();
  const name = props.name ?? params.name ?? "";
  const query = useQuery<ExtensionWithSettings>(path`/api/extensions/${name}`, "agent");
  const all = useQuery<Extensions>("/api/extensions", "agent", "runs").data;
  const points = all?.points.filter(({ hooks }) => hooks.some((hook) => hook.extension === name)) ?? [];
  const failures = all?.failures.filter((failure) => failure.extension === name) ?? [];
  const actions = query.data && all && (
    <>
      <span className="muted">{t(query.data.enabled ? "ext.on" : "ext.off")}</span>
      <Switch extension={query.data} points={points} />
    </>
  );
  return (
    <Page title={name} hint={query.data?.summary ?? undefined} actions={actions}>
      <Refused />
      <Loaded query={query}>
        {(extension) => (
          <>
            <section className="card">
              <Facts
                rows={[
                  [
                    t("ext.source"),
                    extension.source ? <span className="mono">{extension.source}</span> : t("ext.bundled"),
                  ],
                  [t("ext.trust"), extension.trust && tags([extension.trust])],
                  [t("ext.tools"), tags(extension.tools)],
                  [t("ext.commands"), tags(extension.commands)],
                  [t("ext.routes"), tags(extension.routes.map((route) => `${route.method} ${route.path}`))],
                  [t("ext.pages"), tags(extension.pages)],
                  [t("ext.channels"), tags(extension.channels)],
                ]}
              />
            </section>
            <Settings key={name} extension={extension} />
            {points.length > 0 && <h2>{t("ext.chains")}</h2>}
            <Chains points={points} />
            {failures.length > 0 && (
              <>
                <h2>{t("ext.failures")}</h2>
                <Failures failures={failures} />
              </>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
