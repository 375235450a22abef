// The theme and the language: the browser's own, until the user picks others.

import { useSyncExternalStore } from "react";
import { kept, store } from "./store";

export type Theme = "light" | "dark";
export type Language = "en" | "zh";

function preference<T extends string>(name: string, choices: T[], otherwise: T) {
  const stored = kept("localStorage", name);
  const value = store(choices.find((choice) => choice === stored.read()) ?? otherwise);
  value.subscribe(() => stored.write(value.get()));
  return value;
}

const spoken = navigator.languages.find((tag) => /^(en|zh)\b/i.test(tag));
export const language = preference<Language>("language", ["en", "zh"], /^zh/i.test(spoken ?? "") ? "zh" : "en");
export const themeChoice = preference<Theme | "system">("theme", ["system", "light", "dark"], "system");

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const theme = store<Theme>("light");

function apply() {
  const choice = themeChoice.get();
  const now = choice === "system" ? (systemIsDark.matches ? "dark" : "light") : choice;
  document.documentElement.dataset.theme = now;
  document.documentElement.lang = language.get() === "zh" ? "zh-CN" : "en";
  theme.set(now);
}

apply();
systemIsDark.addEventListener("change", apply);
themeChoice.subscribe(apply);
language.subscribe(apply);

export const useTheme = () => useSyncExternalStore(theme.subscribe, theme.get);
export const useThemeChoice = () => useSyncExternalStore(themeChoice.subscribe, themeChoice.get);
