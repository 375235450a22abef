import { useState } from "react";
import { useQuery } from "../api/query";
import type { Preset } from "../api/types";

/** The model of a chat's next message: the one that was picked for it, else the chat's `own`, else the default. */
export function useModel(own: string | null | undefined, isKnown: boolean) {
  const presets = (useQuery<Preset[]>("/api/models", "agent").data ?? []).filter((preset) => !preset.error);
  const [picked, pick] = useState<string>();
  // A run has taken it up. From here on, a choice in another tab shows here too.
  if (picked !== undefined && picked === own) pick(undefined);
  const named = (name?: string | null) => presets.find(({ id }) => id === name);
  const usual = isKnown ? presets.find((preset) => preset.default) : undefined;
  const current = (named(picked) ?? named(own) ?? usual)?.id;
  return { presets, current, pick };
}

export type ModelChoice = ReturnType<typeof useModel>;
