import { useState } from "react";
import { api, path } from "../api/client";
import { changed } from "../api/query";
import type { Session } from "../api/types";
import { useText } from "../i18n";
import { Confirm, IconButton } from "../ui/parts";

const LONGEST = 200;

export function Rename({ id, title, onRename }: { id: string; title: string; onRename?: (title: string) => void }) {
  const { t } = useText();
  const [typed, setTyped] = useState<string>();
  async function save() {
    const session = await api<Session>("PATCH", path`/api/sessions/${id}`, { body: { title: typed?.trim() } });
    onRename?.(session.title);
    changed("runs");
  }
  return (
    <>
      <IconButton icon="pencil" label={t("sessions.renameOne", { title })} onClick={() => setTyped(title)} />
      {typed !== undefined && (
        <Confirm
          title={t("sessions.renameAsk")}
          hint={t("sessions.renameHint")}
          verb={t("sessions.rename")}
          action={save}
          onClose={() => setTyped(undefined)}
        >
          <input
            dir="auto"
            aria-label={t("sessions.name")}
            maxLength={LONGEST}
            value={typed}
            onFocus={({ target }) => target.select()}
            onChange={({ target }) => setTyped(target.value)}
          />
        </Confirm>
      )}
    </>
  );
}
