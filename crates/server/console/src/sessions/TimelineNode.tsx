import type { ReactNode } from "react";
import { Link } from "react-router-dom";
import { isRecord, path } from "../api/client";
import type { Node } from "../api/types";
import { CallStatus } from "../chat/ToolCall";
import { useText, type Text } from "../i18n";
import { inChinese } from "../i18n/questions";
import { Arguments, asOutput, asText, Code, gist, Ticked, visible } from "../ui/Code";
import { Badge, Fold, OutcomeBadge, outcomeTone } from "../ui/parts";
import type { Tone } from "../ui/states";
import type { Mark } from "./timeline";

interface Row {
  /** Who acted. */
  who?: string | null;
  what?: ReactNode;
  tone?: Tone;
  quote?: string | null;
  /** A hook's own words. */
  reason?: string | null;
  asides?: (string | false | null | undefined)[];
}

export function verdictTone(verdict: string): Tone {
  if (["failed", "denied", "stopped", "invalid"].includes(verdict)) return "bad";
  if (["asked", "asked_person", "withheld", "ignored"].includes(verdict)) return "warn";
  return verdict === "approved" ? "good" : verdict === "passed" ? "plain" : "accent";
}

function lineOf(node: Node, { t, term, micros, number, language }: Text): Row {
  const translated = (reason: string) => (language === "zh" ? inChinese(reason) : reason);
  const about = (n: number | null) => n != null && t("count.about", { n });
  const took = (time: number | null) => time != null && micros(time);
  switch (node.type) {
    case "step":
      return { what: <strong>{t("timeline.step", { n: node.number })}</strong> };
    case "call":
      return {
        what: <CallLine name={node.name} args={node.args} />,
        asides: [node.caller && t("call.by", { caller: node.caller })],
      };
    case "message":
      return {
        who: node.from,
        what: node.is_extension && t("timeline.told"),
        quote: node.text,
        asides: [node.images > 0 && t("count.images", { n: node.images })],
      };
    case "reply":
      return { what: t("timeline.reply"), quote: node.text, asides: [node.cut && t("timeline.cut")] };
    case "usage": {
      const { input, output, cache_read, cache_write } = node.usage;
      const cached = (cache_read ?? 0) + (cache_write ?? 0);
      return {
        what: t("timeline.request", { model: node.model }),
        tone: node.error ? "bad" : "plain",
        quote: node.error?.message,
        asides: [
          node.error && t("outcome.failed"),
          node.purpose !== "step" && node.purpose,
          (input ?? output) != null && t("timeline.inOut", { input: number(input), output: number(output) }),
          cached > 0 && t("usage.cached", { n: cached }),
          micros(node.millis * 1000),
        ],
      };
    }
    case "hook":
      return {
        who: node.extension,
        what: (
          <>
            {term("verdict", node.verdict)} <code className="tag">{node.point}</code>
          </>
        ),
        tone: verdictTone(node.verdict),
        reason: node.reason && /^(asked|denied)/.test(node.verdict) ? translated(node.reason) : node.reason,
        asides: [
          ["added", "rewrote"].includes(node.verdict) && node.keys.join(", "),
          node.failure && term("failure", node.failure),
          node.consequence && term("consequence", node.consequence),
          node.skipped.length > 0 && t("timeline.skipped", { names: [...new Set(node.skipped)].join(", ") }),
          about(node.tokens),
          took(node.micros),
        ],
      };
    case "arguments": {
      const shown = (value: unknown) => (value == null ? "∅" : JSON.stringify(value));
      const changes = node.changes.map(({ path, before, after }) => `${path}: ${shown(before)} → ${shown(after)}`);
      return { what: t("timeline.arguments"), tone: "accent", quote: changes.join("\n") };
    }
    case "value":
      return {
        what: (
          <Fold className="aside" summary={t("timeline.value", { point: node.point })}>
            <Code label={node.point} text={asText(node.value)} />
          </Fold>
        ),
      };
    case "child":
      return {
        what: <Link to={path`/sessions/${node.session}`}>{t("timeline.child", { agent: node.agent })}</Link>,
        tone: "accent",
      };
    case "recheck":
      return { what: t("timeline.recheck") };
    case "approval":
      return {
        what: t(node.expired ? "approval.expired" : node.question ? "question.waiting" : "call.needs_approval"),
        tone: node.expired ? "bad" : "warn",
        reason: node.asks.map(({ by, reason }) => `${by}: ${translated(reason)}`).join("\n"),
      };
    case "decision": {
      const { approve, by, reason, answer } = node.decision;
      return {
        what: t(answer != null ? "question.answeredBy" : approve ? "approval.approvedBy" : "approval.deniedBy", { by }),
        tone: approve ? "good" : "bad",
        quote: answer ?? reason,
        asides: [t("timeline.waited", { time: micros(node.waited_millis * 1000) })],
      };
    }
    case "result":
      return {
        what: (
          <>
            {t("call.result")} <CallStatus {...node} />
          </>
        ),
        tone: node.is_error ? "bad" : "good",
        quote: asOutput(node.excerpt),
        asides: [node.by, about(node.tokens), took(node.micros)],
      };
    case "rebase":
      return {
        who: node.extension,
        what: t("timeline.rebase", { n: node.replaced, m: node.messages }),
        tone: "accent",
        asides: [about(node.tokens)],
      };
    case "fork":
      return { what: <Link to={path`/sessions/${node.from}`}>{t("timeline.fork", { from: node.from })}</Link> };
    case "entry": {
      const summary = isRecord(node.data) ? node.data.summary : undefined;
      return {
        who: node.extension,
        what: t("timeline.noted", { kind: node.kind }),
        quote: asText(summary ?? node.data),
      };
    }
    case "resumed":
      return {
        what: t(node.error ? "timeline.recovered" : "timeline.resumed"),
        tone: "warn",
        quote: node.error?.message,
      };
    case "end":
      return {
        what: node.millis === null ? t("timeline.turnedAway") : term("outcome", node.outcome),
        tone: node.millis === null ? "warn" : outcomeTone(node.outcome),
        quote: [node.reason?.message, node.text].filter(Boolean).join("\n"),
        asides: [node.reason?.by, node.millis !== null && micros(node.millis * 1000)],
      };
    default:
      return { what: node.type };
  }
}

function CallLine({ name, args }: { name: string; args: unknown }) {
  const summary = (
    <>
      <code className="name">{visible(name)}</code>
      <span className="clip muted mono">{gist(args)}</span>
    </>
  );
  return (
    <Fold summary={summary}>
      <Arguments args={args} />
    </Fold>
  );
}

function Quote({ text }: { text: string }) {
  const whole = <p className="quote verbatim">{visible(text)}</p>;
  if (text.length <= 240 && text.split("\n").length <= 3) return whole;
  return (
    <Fold className="aside" summary={<span className="clip">{visible(text.slice(0, 200))}</span>}>
      {whole}
    </Fold>
  );
}

function Children({ nodes = [] }: { nodes?: Node[] }) {
  if (nodes.length === 0) return null;
  return (
    <ol className="tree">
      {nodes.map((node, index) => (
        <Branch key={index} node={node} />
      ))}
    </ol>
  );
}

function Branch({ node }: { node: Node }) {
  const text = useText();
  const { who, what, tone = "plain", quote, reason, asides = [] } = lineOf(node, text);
  return (
    <li>
      <span className={`dot ${tone}`} title={text.moment(node.at)} />
      <div className="line">
        <div>
          {who && <strong>{who} </strong>}
          {what}
        </div>
        <small className="muted">{asides.filter(Boolean).join(" · ")}</small>
      </div>
      {reason && (
        <p className="quote verbatim">
          <Ticked text={reason} />
        </p>
      )}
      {quote?.trim() && <Quote text={quote.trim()} />}
      <Children nodes={node.children} />
    </li>
  );
}

/** A run, or something that happened between runs. */
export function TimelineNode({ node, open, marks }: { node: Node; open: boolean; marks: Set<Mark> }) {
  const { t, moment } = useText();
  if (node.type !== "run") return <Children nodes={[node]} />;
  const summary = (
    <>
      <strong>{t("timeline.run", { n: node.number })}</strong>
      <small className="clip grow muted">{[node.user, node.model, moment(node.at)].join(" · ")}</small>
      {marks.has("denied") && <Badge tone="bad">{t("timeline.denial")}</Badge>}
      {marks.has("failed") && node.outcome !== "failed" && <Badge tone="warn">{t("timeline.failure")}</Badge>}
      <OutcomeBadge outcome={node.outcome} expired={marks.has("expired")} />
    </>
  );
  return (
    <Fold className="run" summary={summary} open={open}>
      <Children nodes={node.children} />
    </Fold>
  );
}
