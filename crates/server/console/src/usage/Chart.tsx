import { useState } from "react";
import type { Total } from "../api/types";
import { useText } from "../i18n";
import { amount, axisTop, cachedOf, type Measure } from "./totals";

export interface Day {
  at: number;
  total?: Total;
}

/** Stacked bars, a day each. It is made of boxes, so its text keeps its size at any width. */
export function Chart({ days, measure }: { days: Day[]; measure: Measure }) {
  const { t, compact, money, number, utcDay } = useText();
  const [pointed, setPointed] = useState<Day>();
  const series: [string, (total?: Total) => number][] =
    measure === "tokens"
      ? [
          [t("col.input"), (total) => total?.input ?? 0],
          [t("col.output"), (total) => total?.output ?? 0],
          [t("col.cached"), cachedOf],
        ]
      : [[t(`col.${measure}`), (total) => amount(measure, total)]];
  const top = axisTop(Math.max(...days.map(({ total }) => amount(measure, total))), measure !== "cost");
  const [short, exact] = measure === "cost" ? [money, money] : [compact, number];
  const labelEvery = Math.ceil(days.length / 4);

  return (
    <>
      <div className="chart" role="img" aria-label={t("usage.chart", { measure: t(`col.${measure}`) })}>
        <div className="axis">
          {[4, 3, 2, 1, 0].map((step) => (
            <span key={step}>{short((top * step) / 4)}</span>
          ))}
        </div>
        <div className="bars" onPointerLeave={({ pointerType }) => pointerType === "mouse" && setPointed(undefined)}>
          {days.map((day, index) => (
            <div
              key={day.at}
              className={day.at === pointed?.at ? "bar pointed" : "bar"}
              onPointerEnter={() => setPointed(day)}
            >
              {series.map(([name, of], order) => (
                <i key={name} className={`series-${order}`} style={{ height: `${(of(day.total) / top) * 100}%` }} />
              ))}
              {(days.length - 1 - index) % labelEvery === 0 && <span>{utcDay(day.at)}</span>}
            </div>
          ))}
        </div>
      </div>
      <p className="row legend">
        {series.map(([name, of], order) => (
          <span key={name}>
            <i className={`dot series-${order}`} /> {name} {pointed && <strong>{exact(of(pointed.total))}</strong>}
          </span>
        ))}
        {pointed && utcDay(pointed.at)}
      </p>
    </>
  );
}
