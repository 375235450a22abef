import { useState } from "react";
import { api, messageOf, path } from "../api/client";
import { changed } from "../api/query";
import type { Extension, Point } from "../api/types";
import { useText } from "../i18n";
import { Confirm } from "../ui/parts";

/** An extension that hooks one of these may be all that stands between a run and harm. */
const GUARDING = [
  "input",
  "request",
  "chunk",
  "response",
  "tool_args",
  "tool_gate",
  "approval",
  "tool_output",
  "deliver",
  "may_read",
];

export function Switch({ extension, points }: { extension: Extension; points: Point[] }) {
  const { t } = useText();
  const { name, enabled, locked } = extension;
  const [asking, setAsking] = useState<{ refusal?: string }>();
  const [busy, setBusy] = useState(false);
  const guards = points.some(
    (point) => GUARDING.includes(point.name) && point.hooks.some((hook) => hook.extension === name),
  );
  const set = (enabled: boolean) =>
    api("PATCH", path`/api/extensions/${name}`, { body: { enabled } }).finally(() => changed("agent"));

  function flip() {
    if (busy) return;
    if (enabled && guards) return setAsking({});
    setBusy(true);
    void set(!enabled)
      .catch((error: unknown) => setAsking({ refusal: messageOf(error) }))
      .finally(() => setBusy(false));
  }

  const question = asking?.refusal
    ? { title: t("ext.notSwitched", { name }), hint: asking.refusal, verb: t("retry"), action: () => set(!enabled) }
    : {
        title: t("ext.switchOffAsk", { name }),
        hint: t("ext.switchOffHint"),
        verb: t("ext.switchOff"),
        action: () => set(false),
      };
  return (
    <>
      <button
        className="switch"
        role="switch"
        aria-checked={enabled}
        aria-busy={busy}
        aria-label={t("ext.switch", { name })}
        title={locked ? t("ext.locked") : undefined}
        disabled={locked}
        onClick={flip}
      />
      {asking && <Confirm {...question} onClose={() => setAsking(undefined)} />}
    </>
  );
}
