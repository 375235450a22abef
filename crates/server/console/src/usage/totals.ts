import type { Total, Usage } from "../api/types";

export const DAY = 86_400_000;

export const cachedOf = (tokens?: Usage) => (tokens?.cache_read ?? 0) + (tokens?.cache_write ?? 0);
export const tokensOf = (tokens?: Usage) => (tokens?.input ?? 0) + (tokens?.output ?? 0) + cachedOf(tokens);
export const dayOf = (at: number) => new Date(at).toISOString().slice(0, 10);

export type Measure = "tokens" | "cost" | "calls";
export const amount = (measure: Measure, total?: Total) =>
  measure === "tokens" ? tokensOf(total) : (total?.[measure] ?? 0);

/** The top of an axis of four equal, round steps that holds `most`. */
export function axisTop(most: number, whole: boolean) {
  const rough = most > 0 ? most / 4 : 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = ([1, 2, 3, 5].find((factor) => factor * power >= rough) ?? 10) * power;
  return 4 * (whole ? Math.ceil(step) : step);
}
