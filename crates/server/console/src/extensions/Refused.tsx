import { useQuery } from "../api/query";
import type { Extensions } from "../api/types";
import { useShared } from "../app/shared";
import { useText } from "../i18n";
import { Notice } from "../ui/states";

/** Tells an admin that the files do not load. A reload is all or nothing, so no extension has its changes then. */
export function Refused() {
  const { t } = useText();
  // With `runs` too, since a refusal while the socket was not connected changes no `agent`.
  const error = useQuery<Extensions>(useShared().me.admin ? "/api/extensions" : null, "agent", "runs").data?.error;
  return error && <Notice title={t("ext.refused")}>{error}</Notice>;
}
