const ring = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";

const PATHS = {
  alert: "M12 4 21 20H3zM12 10v4.5M12 17.2v.1",
  bell: "M5 17h14l-2-3v-4a5 5 0 0 0-10 0v4zM10 20h4",
  book: "M12 6v14M12 6Q8 3.5 3 5v13q5-1 9 2q4-3 9-2V5q-5-1.5-9 1",
  chart: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  chat: "M6 5h12q2 0 2 2v8q0 2-2 2h-7l-4 3.5V17H6q-2 0-2-2V7q0-2 2-2",
  check: "m5 12.5 4.5 4.5L19 7.5",
  chevron: "m9.5 6 6 6-6 6",
  chip: "M7 7h10v10H7zM10 7V3.5M14 7V3.5M10 17v3.5M14 17v3.5M7 10H3.5M7 14H3.5M17 10h3.5M17 14h3.5",
  clock: `${ring}M12 7v5l3.5 2`,
  close: "m6 6 12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM15 5.5V4H4v11h1.5",
  database: "M5 6a7 3 0 1 0 14 0a7 3 0 1 0-14 0v12a7 3 0 0 0 14 0V6M5 12a7 3 0 0 0 14 0",
  down: "M12 5v14M6 13l6 6 6-6",
  file: "M6 3h8l5 5v13H6zM13.5 3v5.5H19",
  globe: `${ring}M3 12h18M12 3q-8 9 0 18q8-9 0-18`,
  image: "M4 5h16v14H4zM4 16l5-5 4 4 2.5-2.5L20 17M15.5 9v.1",
  inbox: "M4 13 6.5 5h11L20 13v6H4zM4 13h5l1 2.5h4l1-2.5h5",
  list: "M9 6.5h11M9 12h11M9 17.5h11M4.5 6.5h.1M4.5 12h.1M4.5 17.5h.1",
  logout: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  menu: "M4 7h16M4 12h16M4 17h16",
  moon: "M10 4a8.3 8.3 0 1 0 10 10A7.6 7.6 0 0 1 10 4",
  pencil: "m4 20 1-4.5L16 4.5 19.5 8l-11 11zM13.5 7l3.5 3.5",
  plus: "M12 5v14M5 12h14",
  puzzle: "M4 8h4.5V6.5a2 2 0 0 1 4 0V8H17v4h1.5a2 2 0 0 1 0 4H17v4H4z",
  reload: "M19.5 13a7.5 7.5 0 1 1-1.7-5.8L20 9.5M20 4.5v5h-5",
  screen: "M3 5h18v11H3zM12 16v4M8 20h8",
  settings: "M4 8h9M17 8h3M4 16h3M11 16h9M13 8a2 2 0 1 0 4 0a2 2 0 1 0-4 0M7 16a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  shield: "M12 3 5 6v6q0 6 7 9q7-3 7-9V6zM9 12l2.2 2.2L15 10",
  stop: "M7 7h10v10H7z",
  sun: "M8 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M12 3v2M12 19v2M3 12h2M19 12h2M5.5 5.5 7 7M17 17l1.5 1.5M5.5 18.5 7 17M17 7l1.5-1.5",
  terminal: "M3 5h18v14H3zM7 9.5l3 2.5-3 2.5M13 15h4",
  trash: "M4.5 7h15M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
  up: "M12 19V5M6 11l6-6 6 6",
  user: "M8.5 8a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0M5 20q1-5 7-5t7 5",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

/** An extension's choice: one of the names above, or a single character such as an emoji. */
export function PageIcon({ name }: { name: string | null }) {
  if (name && Object.hasOwn(PATHS, name)) return <Icon name={name as IconName} />;
  if (!name || name.length > 11 || /^[ -~]{2}/.test(name)) return <Icon name="puzzle" />;
  return (
    <span className="icon glyph" aria-hidden="true">
      {name}
    </span>
  );
}
