// Verbatim text: code, arguments, results and diffs.

import { useEffect, useState } from "react";
import { isRecord } from "../api/client";
import { useText } from "../i18n";
import { IconButton } from "./parts";

const HIDDEN = /(?!\r\n|[\n\t])[\p{Cc}\u200b\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;

/** Spells out characters that hide or reorder text, so that what a person approves is what they read. */
export const visible = (text: string) => text.replace(HIDDEN, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`);

/** Colours, erasing to the line's end, and the marks around a link. */
// eslint-disable-next-line no-control-regex
const STYLES = /\x1b(?:\[[\d;:]*[mK]|\[\?25[hl]|\(B|\]8;[^\x07\x1b\n]*(?:\x07|\x1b\\))/g;

export const withoutColours = (text: string) => text.replace(STYLES, "");

/** What a program printed for a terminal. A line that it drew over, as a progress bar does, stays to be read. */
export const asOutput = (text: string) => withoutColours(text).replace(/\r+\n?/g, "\n");

export const asText = (value: unknown) => (typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? ""));

async function copy(text: string) {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // Plain HTTP to another machine has no clipboard API.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!copied) throw new Error("not copied");
}

export function Copy({ text }: { text: string }) {
  const { t } = useText();
  const [state, setState] = useState<"copy" | "copied" | "notCopied">("copy");
  useEffect(() => {
    if (state === "copy") return;
    const timer = setTimeout(() => setState("copy"), 1500);
    return () => clearTimeout(timer);
  }, [state]);
  const icon = ({ copy: "copy", copied: "check", notCopied: "alert" } as const)[state];
  const onClick = () =>
    void copy(text).then(
      () => setState("copied"),
      () => setState("notCopied"),
    );
  return <IconButton className="quiet small" icon={icon} label={t(state)} onClick={onClick} />;
}

const FIRST_LINES = 40;

/** A tool's preview may be a diff, perhaps under a note in brackets, or any other text, such as a command. */
export const isDiff = (text: string) => /^(\[.*\]\n)?--- .*\n\+\+\+ .*\n@@/.test(text);

/** Tenon's messages mark names with backticks. */
export const Ticked = ({ text }: { text: string }) =>
  visible(text)
    .split(/(?<=^|[\s(（：，；、])`([^`\n]+)`(?=$|[\s:,.;)）：，；。、])/)
    .map((piece, index) =>
      index % 2 ? (
        <code key={index} className="tag">
          {piece}
        </code>
      ) : (
        piece
      ),
    );

function diffKinds(lines: string[]) {
  // Within a hunk, `--- x` is a removed line and not a file's name.
  const isHeader = (index: number) =>
    lines[index]?.startsWith("--- ") && lines[index + 1]?.startsWith("+++ ") && lines[index + 2]?.startsWith("@@");
  return lines.map((line, index) => {
    if (isHeader(index) || isHeader(index - 1) || line.startsWith("@@")) return "meta";
    return line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "";
  });
}

interface Props {
  text: string;
  label: string;
  diff?: boolean;
  /** Nothing is folded away. */
  whole?: boolean;
}

export function Code({ text, label, diff, whole }: Props) {
  const { t } = useText();
  const [unfolded, setUnfolded] = useState(false);
  const lines = visible(text)
    .replace(/\r?\n$/, "")
    .split(/\r?\n/);
  const shown = whole || unfolded || lines.length <= FIRST_LINES + 5 ? lines : lines.slice(0, FIRST_LINES);
  return (
    <div className="code">
      <div className="code-head">
        <span>{visible(label)}</span>
        <Copy text={text} />
      </div>
      {diff ? (
        <pre className="diff">
          {diffKinds(shown).map((kind, index) => (
            <span key={index} className={kind}>
              {shown[index]}
              {"\n"}
            </span>
          ))}
        </pre>
      ) : (
        <pre>{shown.join("\n")}</pre>
      )}
      {shown !== lines && (
        <button className="quiet code-more" onClick={() => setUnfolded(true)}>
          {t("showAll", { n: lines.length })}
        </button>
      )}
    </div>
  );
}

/** A call's arguments, one a row, so that a script or a file reads as it is and not as a JSON string. */
export function Arguments({ args }: { args: unknown }) {
  const { t } = useText();
  if (!isRecord(args) || Object.keys(args).length === 0)
    return <Code label={t("call.arguments")} text={asText(args)} whole />;
  return (
    <dl className="arguments" aria-label={t("call.arguments")}>
      {Object.entries(args).map(([name, value]) => (
        <div key={name}>
          <dt>{visible(name)}</dt>
          <dd>{visible(asText(value))}</dd>
        </div>
      ))}
    </dl>
  );
}

/** The argument that says most about a call, on one line. */
export function gist(args: unknown, summary?: string) {
  if (!isRecord(args)) return "";
  const candidates = [summary?.trim() || undefined, args.command, args.query, args.url, args.pattern, args.path, ...Object.values(args)];
  return visible((candidates.find((value) => typeof value === "string") ?? "").slice(0, 200)).replace(/\s+/g, " ");
}
