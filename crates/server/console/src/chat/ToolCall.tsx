import { memo } from "react";
import { isRecord } from "../api/client";
import type { ApprovalRequest, Part } from "../api/types";
import { useText } from "../i18n";
import { Arguments, asOutput, Code, gist, visible } from "../ui/Code";
import { Icon } from "../ui/Icon";
import { Badge, Fold } from "../ui/parts";
import { Spinner } from "../ui/states";
import { changeOf, type Call } from "./conversation";
import { dataUrl, IMAGE_TYPES } from "./images";
import { summarize, useProfile } from "./profile";

export function CallStatus({ status, is_error }: { status: string; is_error: boolean }) {
  const { term } = useText();
  const name = status === "ran" && is_error ? "error" : status;
  const tone = name === "ran" ? "good" : ["cancelled", "superseded"].includes(name) ? "plain" : "bad";
  return <Badge tone={tone}>{term("call", name)}</Badge>;
}

export const ToolCall = memo(function ToolCall({
  call,
  running,
  asking,
}: {
  call: Call;
  running: boolean;
  asking?: ApprovalRequest;
}) {
  const { t } = useText();
  const { name, args, caller, progress, decision, result } = call;
  const profile = useProfile(name);
  const worked = result?.status === "ran" && !result.is_error;
  // A change that was refused or failed must not look as if it was made.
  const change = worked ? changeOf(call, profile) : undefined;
  const plan = worked && profile?.kind === "other" ? stepsOf(args) : [];
  const need = asking?.question ? "question.waiting" : "call.needs_approval";
  const summary = (
    <>
      <code className="name" title={profile?.title ?? undefined}>
        {visible(name)}
      </code>
      <span className="clip grow muted mono">{gist(args, summarize(profile, args))}</span>
      {result && <CallStatus {...result} />}
      {!result && running && !asking && <Spinner />}
      {!result && (
        <Badge tone={asking ? "warn" : "plain"}>
          {t(asking ? need : running ? "call.running" : "call.waiting")}
        </Badge>
      )}
    </>
  );
  return (
    <Fold
      className={caller ? "call nested" : "call"}
      summary={summary}
      open={Boolean(change || progress || plan.length)}
    >
      {caller && <p className="muted">{t("call.by", { caller })}</p>}
      {plan.length > 0 && <Plan steps={plan} />}
      {change && <Code label={t("call.change")} text={change} diff />}
      {!change && plan.length === 0 && <Arguments args={args} />}
      {progress && <Code label={t("call.output")} text={asOutput(progress).split("\n").slice(-12).join("\n")} />}
      {result && plan.length === 0 && <Result content={result.content} brief={Boolean(change)} />}
      {decision && (
        <p className="muted">
          {[t(decision.approve ? "approval.approvedBy" : "approval.deniedBy", { by: decision.by }), decision.reason]
            .filter(Boolean)
            .join(" · ")}
        </p>
      )}
    </Fold>
  );
});

const textOf = (part: Part) => ("text" in part ? part.text : `[${"media_type" in part ? part.media_type : part.type}]`);

function Result({ content, brief }: { content: string | Part[]; brief: boolean }) {
  const { t } = useText();
  if (brief && typeof content === "string" && !content.trim().includes("\n")) return <p className="muted">{content}</p>;
  const parts: Part[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
  return parts.map((part, index) =>
    part.type === "image" && IMAGE_TYPES.includes(part.media_type) ? (
      <img key={index} className="result-image" src={dataUrl(part)} alt={t("image")} />
    ) : (
      <Code key={index} label={t("call.result")} text={asOutput(textOf(part))} />
    ),
  );
}

/** A plan is known by its shape: a list of `steps`, each with a `phase`. */
const stepsOf = (args: unknown) =>
  (isRecord(args) && Array.isArray(args.steps) ? args.steps : [])
    .filter(isRecord)
    .filter((step) => "phase" in step)
    .map(({ phase, status }) => ({ phase: String(phase), status: String(status) }));

function Plan({ steps }: { steps: ReturnType<typeof stepsOf> }) {
  const { t } = useText();
  return (
    <ol className="plan" aria-label={t("chat.plan")}>
      {steps.map(({ phase, status }, index) => (
        <li
          key={index}
          className={status === "in_progress" ? "" : "muted"}
          aria-current={status === "in_progress" ? "step" : undefined}
        >
          <Icon name={status === "done" ? "check" : status === "in_progress" ? "chevron" : "clock"} />
          {phase}
          {status === "done" && <span className="unseen">{t("call.ran")}</span>}
        </li>
      ))}
    </ol>
  );
}
