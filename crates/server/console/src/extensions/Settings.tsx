import { useState } from "react";
import { api, isRecord, messageOf, path } from "../api/client";
import { changed, useAction } from "../api/query";
import type { ExtensionWithSettings } from "../api/types";
import { useText, type Text } from "../i18n";
import { asText, Code } from "../ui/Code";
import { Fold } from "../ui/parts";
import { Notice } from "../ui/states";
import { Fields, type Schema } from "./SettingsForm";

/** The settings in `text`, or why it has none. */
function parse(text: string, { t }: Text) {
  try {
    const settings: unknown = JSON.parse(text);
    return isRecord(settings) ? settings : new Error(t("ext.notObject"));
  } catch (why) {
    return new Error(t("ext.notJson", { why: messageOf(why) }));
  }
}

export function Settings({ extension }: { extension: ExtensionWithSettings }) {
  const words = useText();
  const { t } = words;
  const { run, busy, error } = useAction();
  // A draft keeps the version that it began from, however often the page reads the settings again.
  const [draft, setDraft] = useState<{ text: string; version: string }>();
  // What the server answered stands in until the page has read it again.
  const [saved, setSaved] = useState<{ over: ExtensionWithSettings; now: ExtensionWithSettings }>();
  const current = saved?.over === extension ? saved.now : extension;
  const { name, file, effective, enabled, overridden } = current;
  const schema = current.schema as Schema | null;
  const stored = asText(current.settings);
  const text = draft?.text ?? stored;
  const version = draft?.version ?? current.version;
  const settings = parse(text, words);
  const isStale = version !== current.version && !busy;
  const edit = (text: string) => setDraft(text === stored ? undefined : { text, version });

  async function save() {
    if (settings instanceof Error) throw settings;
    const body = { settings, version };
    try {
      const now = await api<ExtensionWithSettings>("PATCH", path`/api/extensions/${name}`, { body });
      setSaved({ over: extension, now });
      setDraft((since) => (since && since.text !== text ? { ...since, version: now.version } : undefined));
    } finally {
      changed("agent");
    }
  }

  return (
    <section className="card">
      <h2>{t("ext.settings")}</h2>
      <p className="muted">
        {t("ext.settingsHint", { name })} <span className="mono">{file ?? "config.toml"}</span>
      </p>
      {schema && (
        <fieldset className="settings" disabled={settings instanceof Error}>
          <Fields
            schema={schema}
            path={[]}
            value={settings instanceof Error ? current.settings : settings}
            overridden={overridden}
            onChange={(now) => edit(asText(now ?? {}))}
          />
        </fieldset>
      )}
      {schema && <p className="muted">{t("ext.asJson")}</p>}
      <textarea
        aria-label={t("ext.settings")}
        className="mono"
        spellCheck={false}
        autoCapitalize="off"
        rows={Math.min(schema ? 10 : 24, Math.max(4, text.split("\n").length + 1))}
        value={text}
        onChange={(event) => edit(event.target.value)}
      />
      {isStale && <Notice title={t("ext.notSaved")}>{t("ext.stale")}</Notice>}
      {error && draft && !isStale && <Notice title={t("ext.notSaved")}>{error.message}</Notice>}
      {saved?.now.version === current.version && !draft && (
        <Notice tone="good">{t(enabled && overridden.length === 0 ? "ext.saved" : "ext.savedPlain")}</Notice>
      )}
      {!enabled && <Notice tone="plain">{t("ext.unused")}</Notice>}
      {overridden.length > 0 && <Notice tone="warn">{t("ext.overridden", { keys: overridden.join(", ") })}</Notice>}
      <div className="row end">
        <button disabled={busy || !draft} onClick={() => setDraft(undefined)}>
          {t("ext.revert")}
        </button>
        <button className="primary" disabled={busy || !draft} onClick={() => run(save)}>
          {t("ext.save")}
        </button>
      </div>
      {Object.keys(effective).length > 0 && asText(effective) !== stored && (
        <Fold className="aside" summary={t("ext.effective")}>
          <Code label={`ext.${name}`} text={asText(effective)} />
        </Fold>
      )}
    </section>
  );
}
