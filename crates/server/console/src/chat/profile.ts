// What a tool says about itself, so that the console knows none by name.

import { useEffect, useState } from "react";
import { api, isRecord, path } from "../api/client";
import type { ToolProfile } from "../api/types";

/** By tool, so that a transcript of many calls asks once for each. */
const profiles = new Map<string, Promise<ToolProfile | undefined>>();

function load(name: string) {
  const profile =
    profiles.get(name) ??
    api<ToolProfile>("GET", path`/api/tools/${name}`).catch(() => {
      profiles.delete(name);
      return undefined;
    });
  profiles.set(name, profile);
  return profile;
}

/** Nothing until it has loaded, or if it cannot be. */
export function useProfile(name: string) {
  const [loaded, setLoaded] = useState<{ name: string; profile?: ToolProfile }>();
  useEffect(() => void load(name).then((profile) => setLoaded({ name, profile })), [name]);
  return loaded?.name === name ? loaded.profile : undefined;
}

/** The profile's summary, with each `{NAME}` replaced by that argument. */
export function summarize(profile: ToolProfile | undefined, args: unknown) {
  if (!isRecord(args)) return;
  return profile?.summary?.replace(/\{([^}]*)\}/g, (_, name: string) => {
    const value = args[name] ?? "";
    return typeof value === "string" ? value : JSON.stringify(value);
  });
}
