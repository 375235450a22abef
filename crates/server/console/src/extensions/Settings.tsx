import { useId, useState } from "react";
import { api, isRecord, messageOf, path } from "../api/client";
import { changed, useAction } from "../api/query";
import type { ExtensionWithSettings } from "../api/types";
import { useText } from "../i18n";
import { asText, Code } from "../ui/Code";
import { Fold } from "../ui/parts";
import { Notice } from "../ui/states";

export function Settings({ extension }: { extension: ExtensionWithSettings }) {
  const { t } = useText();
  const { name, file, effective } = extension;
  const id = useId();
  const { run, busy, error } = useAction();
  const [draft, setDraft] = useState<string>();
  // What the server answered stands in until the page has read it again.
  const [saved, setSaved] = useState<{ over: ExtensionWithSettings; now: ExtensionWithSettings }>();
  const stored = asText((saved?.over === extension ? saved.now : extension).settings);
  const text = draft ?? stored;

  async function save() {
    let settings: unknown;
    try {
      settings = JSON.parse(text);
    } catch (why) {
      throw new Error(t("ext.notJson", { why: messageOf(why) }), { cause: why });
    }
    if (!isRecord(settings)) throw new Error(t("ext.notObject"));
    const now = await api<ExtensionWithSettings>("PATCH", path`/api/extensions/${name}`, { body: { settings } });
    setSaved({ over: extension, now });
    setDraft((since) => (since === text ? undefined : since));
    changed("agent");
  }

  return (
    <section className="card">
      <h2>
        <label htmlFor={id}>{t("ext.settings")}</label>
      </h2>
      <p className="muted">
        {t("ext.settingsHint", { name })} <span className="mono">{file ?? "config.toml"}</span>
      </p>
      <textarea
        id={id}
        className="mono"
        spellCheck={false}
        autoCapitalize="off"
        rows={Math.min(24, Math.max(4, text.split("\n").length + 1))}
        value={text}
        onChange={(event) => setDraft(event.target.value)}
      />
      {error && draft !== undefined && <Notice title={t("ext.notSaved")}>{error.message}</Notice>}
      {saved && draft === undefined && <Notice tone="good">{t("ext.saved")}</Notice>}
      <div className="row end">
        <button disabled={busy || text === stored} onClick={() => setDraft(undefined)}>
          {t("ext.revert")}
        </button>
        <button className="primary" disabled={busy || text === stored} onClick={() => run(save)}>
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
