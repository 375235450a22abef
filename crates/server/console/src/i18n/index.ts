import { useSyncExternalStore } from "react";
import { language, type Language } from "../app/preferences";
import { admin } from "./admin";
import { common } from "./common";
import { formats } from "./formats";
import { runs } from "./runs";

/** Each text is a pair, English and Chinese. `{name}` is a value, and `{n|step|steps}` a count with its noun. */
const TEXTS = { ...common, ...runs, ...admin } satisfies Record<string, readonly [string, string]>;
export type Key = keyof typeof TEXTS;

const isKey = (key: string): key is Key => Object.hasOwn(TEXTS, key);

function speak(language: Language) {
  const format = formats(language === "zh" ? "zh-CN" : "en");
  const t = (key: Key, values: Record<string, string | number> = {}) =>
    TEXTS[key][language === "zh" ? 1 : 0].replace(
      /\{(\w+)(?:\|([^|]+)\|([^}]+))?\}/g,
      (_, name: string, one?: string, many?: string) => {
        const value = values[name] ?? "";
        const shown = typeof value === "number" ? format.number(value) : value;
        return one ? `${shown} ${value === 1 ? one : many}` : shown;
      },
    );
  /** The words for one of the server's names. A name that is newer than the console gives `otherwise`. */
  const term = (group: string, name: string, otherwise = name) => {
    const key = `${group}.${name}`;
    return isKey(key) ? t(key) : otherwise;
  };
  return { t, term, language, ...format };
}

const SPOKEN = { en: speak("en"), zh: speak("zh") };
export type Text = ReturnType<typeof speak>;

export const text = () => SPOKEN[language.get()];
export const useText = () => useSyncExternalStore(language.subscribe, text);
