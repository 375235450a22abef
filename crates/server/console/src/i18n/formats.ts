type Maybe = number | null | undefined;

const UNKNOWN = "–";
const AGES = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** Numbers and times as `locale` writes them. */
export function formats(locale: string) {
  const numbers = (options: Intl.NumberFormatOptions) => {
    const format = new Intl.NumberFormat(locale, options);
    return (value: Maybe) => (value == null ? UNKNOWN : format.format(value));
  };
  const dates = (options: Intl.DateTimeFormatOptions) => {
    const format = new Intl.DateTimeFormat(locale, options);
    return (at: number) => format.format(at);
  };
  const short = numbers({ maximumSignificantDigits: 3 });
  const cents = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
  const small = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 4 });
  const date = dates({ dateStyle: "medium" });
  const relative = new Intl.RelativeTimeFormat(locale, { numeric: "auto" });

  return {
    number: numbers({}),
    compact: numbers({ notation: "compact", maximumFractionDigits: 1 }),
    /** Prices have no currency: they are in whatever the presets use. */
    money: (value: Maybe) => {
      if (value && value < 0.00005) return "<0.0001";
      return value != null && value < 1 ? small(value) : cents(value);
    },
    micros: (value: Maybe) => {
      if (value == null) return UNKNOWN;
      if (value < 1e3) return `${Math.round(value)} µs`;
      if (value < 1e6) return `${short(value / 1e3)} ms`;
      return value < 120e6 ? `${short(value / 1e6)} s` : `${short(value / 60e6)} min`;
    },
    moment: dates({ dateStyle: "medium", timeStyle: "medium" }),
    clock: dates({ timeStyle: "medium", hourCycle: "h23" }),
    utcDay: dates({ month: "short", day: "numeric", timeZone: "UTC" }),
    age: (at: number, now: number) => {
      if (Math.abs(at - now) > 14 * AGES[0][1]) return date(at);
      const [unit, size] = AGES.find(([, size]) => Math.abs(at - now) >= size) ?? [];
      if (unit) return relative.format(Math.trunc((at - now) / size), unit);
      return locale === "en" ? "just now" : "刚刚";
    },
  };
}
