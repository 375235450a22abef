// Small pieces that the pages share.

import { useEffect, useId, useRef, useState, useSyncExternalStore, type ReactNode } from "react";
import { useAction } from "../api/query";
import type { Outcome } from "../api/types";
import { store } from "../app/store";
import { useText } from "../i18n";
import { Icon, type IconName } from "./Icon";
import { Notice, type Tone } from "./states";

export const pageTitle = store("");

export function useTitle(title: string) {
  useEffect(() => {
    pageTitle.set(title);
    return () => pageTitle.set("");
  }, [title]);
}

export function Page(props: {
  title: string;
  hint?: ReactNode;
  actions?: ReactNode;
  fill?: boolean;
  children: ReactNode;
}) {
  useTitle(props.title);
  return (
    <div className={props.fill ? "page fill" : "page"}>
      <header className="page-head">
        <div>
          <h1>{props.title}</h1>
          {props.hint && <p className="muted">{props.hint}</p>}
        </div>
        {props.actions && <div className="row">{props.actions}</div>}
      </header>
      {props.children}
    </div>
  );
}

export const Badge = ({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) => (
  <span className={`badge ${tone}`}>{children}</span>
);

export const outcomeTone = (outcome: Outcome | null): Tone =>
  outcome
    ? ({ done: "good", waiting: "warn", stopped: "warn", cancelled: "plain", failed: "bad" } as const)[outcome]
    : "plain";

export function OutcomeBadge(props: { outcome: Outcome | null; running?: boolean; expired?: boolean }) {
  const { term } = useText();
  const { outcome, running, expired } = props;
  if (expired && outcome === "waiting") return <Badge>{term("outcome", "expired")}</Badge>;
  if (running) return <Badge tone="accent">{term("outcome", "running")}</Badge>;
  return <Badge tone={outcomeTone(outcome)}>{term("outcome", outcome ?? "open")}</Badge>;
}

export function IconButton(props: {
  icon: IconName;
  label: string;
  onClick: () => void;
  disabled?: boolean;
  className?: string;
}) {
  const { icon, label, className = "quiet", ...rest } = props;
  return (
    <button type="button" className={`square ${className}`} aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

const now = store(Date.now());
setInterval(() => now.set(Date.now()), 30_000);

export function Age({ at }: { at: number }) {
  const { age, moment } = useText();
  return (
    <time dateTime={new Date(at).toISOString()} title={moment(at)}>
      {age(at, useSyncExternalStore(now.subscribe, now.get))}
    </time>
  );
}

interface ChoiceProps<T> {
  label: string;
  value: T;
  options: [T, ReactNode][];
  onChange: (value: T) => void;
}

export function Choice<T extends string | number>({ label, value, options, onChange }: ChoiceProps<T>) {
  return (
    <div className="choice" role="group" aria-label={label}>
      {options.map(([option, name]) => (
        <button key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
          {name}
        </button>
      ))}
    </div>
  );
}

export function Filter({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange: (value: string) => void;
}) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

export const matches = (filter: string, ...texts: (string | null)[]) =>
  texts.join("\n").toLowerCase().includes(filter.trim().toLowerCase());

/** Its content is made only while it is open. It follows `open` until the user has chosen. */
export function Fold(props: { summary: ReactNode; open?: boolean; className?: string; children: ReactNode }) {
  const [chosen, choose] = useState<boolean>();
  const open = chosen ?? props.open ?? false;
  return (
    <details className={`fold ${props.className ?? ""}`} open={open}>
      <summary
        onClick={(event) => {
          event.preventDefault();
          choose(!open);
        }}
      >
        <Icon name="chevron" />
        {props.summary}
      </summary>
      {open && <div className="fold-body">{props.children}</div>}
    </details>
  );
}

/** The rows whose value is not empty. */
export function Facts({ rows }: { rows: [string, ReactNode][] }) {
  const shown = rows.filter(([, value]) => Boolean(value));
  if (shown.length === 0) return null;
  return (
    <dl className="facts">
      {shown.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface ConfirmProps {
  title: string;
  hint: string;
  verb: string;
  action: () => Promise<unknown>;
  onClose: () => void;
  /** Fields to fill in. Without any, the action is taken to be destructive. */
  children?: ReactNode;
}

export function Confirm({ title, hint, verb, action, onClose, children }: ConfirmProps) {
  const { t } = useText();
  const { run, busy, error } = useAction();
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          run(() => action().then(close));
        }}
      >
        <h2 id={id}>{title}</h2>
        <p className="muted">{hint}</p>
        {children}
        {error && <Notice>{error.message}</Notice>}
        <div className="row end">
          <button type="button" onClick={close}>
            {t("cancel")}
          </button>
          <button className={children ? "primary" : "danger"} disabled={busy}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
