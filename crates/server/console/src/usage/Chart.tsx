import { useState } from "react";
import type { Total } from "../api/types";
import { useText } from "../i18n";
import { amount, axisTop, cachedOf, type Measure } from "./totals";

/** The days from `at` to `end`. */
export interface Bar {
  at: number;
  end: number;
  totals: Total[];
}

const sum = ({ totals }: Bar, of: (total: Total) => number) => totals.reduce((sum, total) => sum + of(total), 0);

/** Stacked bars. They are made of boxes, so their text keeps its size at any width. */
export function Chart({ bars, measure }: { bars: Bar[]; measure: Measure }) {
  const { t, compact, money, number, utcDay } = useText();
  const [pointedAt, setPointed] = useState<number>();
  const pointed = bars.find(({ at }) => at === pointedAt);
  const series: [string, (total: Total) => number][] =
    measure === "tokens"
      ? [
          [t("col.input"), (total) => total.input ?? 0],
          [t("col.output"), (total) => total.output ?? 0],
          [t("col.cached"), cachedOf],
        ]
      : [[t(`col.${measure}`), (total) => amount(measure, total)]];
  const heights = bars.map((bar) => sum(bar, (total) => amount(measure, total)));
  const top = axisTop(Math.max(...heights), measure !== "cost");
  const [short, exact] = measure === "cost" ? [money, money] : [compact, number];
  const labelEvery = Math.ceil(bars.length / 4);

  return (
    <>
      <div className="chart" role="img" aria-label={t("usage.chart", { measure: t(`col.${measure}`) })}>
        <div className="axis">
          {[4, 3, 2, 1, 0].map((step) => (
            <span key={step}>{short((top * step) / 4)}</span>
          ))}
        </div>
        <div className="bars" onPointerLeave={({ pointerType }) => pointerType === "mouse" && setPointed(undefined)}>
          {bars.map((bar, index) => (
            <div
              key={bar.at}
              className={bar === pointed ? "bar pointed" : "bar"}
              onPointerEnter={() => setPointed(bar.at)}
            >
              {series.map(([name, of], order) => (
                <i key={name} className={`series-${order}`} style={{ height: `${(sum(bar, of) / top) * 100}%` }} />
              ))}
              {(bars.length - 1 - index) % labelEvery === 0 && <span>{utcDay(bar.at)}</span>}
            </div>
          ))}
        </div>
      </div>
      <p className="row legend">
        {series.map(([name, of], order) => (
          <span key={name}>
            <i className={`dot series-${order}`} /> {name} {pointed && <strong>{exact(sum(pointed, of))}</strong>}
          </span>
        ))}
        {pointed && [...new Set([pointed.at, pointed.end])].map(utcDay).join(" – ")}
      </p>
    </>
  );
}
