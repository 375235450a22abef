// A channel's messages, as the lines of a log.

import { memo, useState } from "react";
import { isRecord } from "../api/client";
import { useChannel } from "../api/socket";
import type { LogLine } from "../api/types";
import { useText } from "../i18n";
import { visible } from "../ui/Code";
import { Filter, IconButton, matches } from "../ui/parts";
import { Empty, Notice } from "../ui/states";
import { useTail } from "../ui/useTail";

const MOST = 1000;
const LEVELS = ["trace", "debug", "info", "warn", "error"];

type KeyedLine = LogLine & { key: number };
let keys = 0;

/** Takes a log's line, a chat channel's event, or any other JSON. */
function lineOf(data: unknown): KeyedLine {
  const flat = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value ?? null));
  const { at, level, type, source, channel, message, text, ...rest } = isRecord(data) ? data : { text: flat(data) };
  const fields = Object.entries(rest).filter(([, value]) => value != null);
  return {
    key: keys++,
    at: typeof at === "number" && Math.abs(at) < 8e15 ? at : Date.now(),
    level: flat(level ?? type ?? ""),
    source: flat(source ?? channel ?? ""),
    message: [flat(message ?? text ?? ""), ...fields.map(([name, value]) => `${name}=${flat(value)}`)].join(" ").trim(),
  };
}

export function Feed({ channel }: { channel: string }) {
  const { t, term } = useText();
  const [lines, setLines] = useState<KeyedLine[]>([]);
  const [paused, setPaused] = useState<KeyedLine[]>();
  const [error, setError] = useState<string>();
  const [filter, setFilter] = useState("");
  const [least, setLeast] = useState("trace");
  const tail = useTail();

  useChannel(channel, (event) => {
    if (event.type === "error") return setError(event.message);
    setError(undefined);
    if (event.type === "snapshot") return setLines([event.data ?? []].flat().slice(-MOST).map(lineOf));
    const line = lineOf(event.data);
    setLines((before) => [...before.slice(1 - MOST), line]);
  });

  const all = paused ?? lines;
  const shown = all.filter(
    ({ level, source, message }) =>
      (least === "trace" || LEVELS.indexOf(level) >= LEVELS.indexOf(least)) && matches(filter, level, source, message),
  );
  return (
    <>
      <div className="row feed-tools">
        <Filter label={t("filter")} value={filter} onChange={setFilter} />
        {channel === "logs" && (
          <select aria-label={t("logs.level")} value={least} onChange={(event) => setLeast(event.target.value)}>
            {LEVELS.filter((level) => level !== "debug").map((level) => (
              <option key={level} value={level}>
                {term("level", level)}
              </option>
            ))}
          </select>
        )}
        <button className={paused && "primary"} onClick={() => setPaused(paused ? undefined : lines)}>
          {t(paused ? "logs.resume" : "logs.pause")}
        </button>
      </div>
      {error && <Notice>{error}</Notice>}
      <div className={channel === "logs" ? "feed" : "feed events"}>
        <div
          className="feed-scroll"
          ref={tail.ref}
          tabIndex={0}
          role="log"
          aria-live="off"
          aria-label={t("logs.title")}
        >
          <div>
            {all.length === 0 && <Empty icon="terminal" title={t("logs.empty")} hint={t("logs.emptyHint")} />}
            {all.length > 0 && shown.length === 0 && <Empty icon="list" title={t("noMatch")} />}
            {shown.map((line) => (
              <Row key={line.key} line={line} />
            ))}
          </div>
        </div>
        {tail.away && tail.jump && (
          <IconButton className="jump" icon="down" label={t("chat.latest")} onClick={tail.jump} />
        )}
      </div>
    </>
  );
}

const Row = memo(function Row({ line: { at, level, source, message } }: { line: KeyedLine }) {
  const { clock, moment } = useText();
  return (
    <div className="log-line mono" data-level={level}>
      <time className="muted" title={moment(at)}>
        {clock(at)}
      </time>
      <span className="level">{level}</span>
      <span className="muted clip" title={source}>
        {source}
      </span>
      <span className="verbatim">{visible(message)}</span>
    </div>
  );
});
