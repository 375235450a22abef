// Loading, empty and failed: the same on every page.

import { Component, type ReactNode } from "react";
import { messageOf } from "../api/client";
import type { Query } from "../api/query";
import { useText } from "../i18n";
import { Icon, type IconName } from "./Icon";

export type Tone = "plain" | "good" | "warn" | "bad" | "accent";

export const Spinner = () => <span className="spinner" aria-hidden="true" />;

export function Loading() {
  const { t } = useText();
  return (
    <div className="state loading" role="status">
      <Spinner /> {t("loading")}
    </div>
  );
}

export function Empty(props: { icon: IconName; title: string; hint?: string; children?: ReactNode }) {
  return (
    <div className="state">
      <span className="state-icon">
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      {props.hint && <p>{props.hint}</p>}
      {props.children}
    </div>
  );
}

export function Failed(props: { title: string; hint?: string; error: unknown; retry: () => void }) {
  const { t } = useText();
  return (
    <div className="failed" role="alert">
      <Empty icon="alert" title={props.title} hint={props.hint}>
        <pre>{messageOf(props.error)}</pre>
        <button onClick={props.retry}>{t("retry")}</button>
      </Empty>
    </div>
  );
}

interface NoticeProps {
  tone?: Tone;
  title?: string;
  /** It is part of a history, so a screen reader does not announce it. */
  past?: boolean;
  children?: ReactNode;
}

export function Notice({ tone = "bad", title, past, children }: NoticeProps) {
  return (
    <div className={`notice ${tone}`} role={past ? undefined : tone === "bad" ? "alert" : "status"}>
      <Icon name={tone === "good" ? "check" : "alert"} />
      <div>
        {title && <strong>{title}</strong>}
        {children}
      </div>
    </div>
  );
}

/** What a query gave, or why there is nothing yet. Data that could not be refreshed stays, under the reason. */
export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => ReactNode }) {
  const { t } = useText();
  if (query.data === undefined) {
    return query.error ? <Failed title={t("error.load")} error={query.error} retry={query.reload} /> : <Loading />;
  }
  return (
    <>
      {query.error && <Notice tone="warn">{query.error.message}</Notice>}
      {children(query.data)}
    </>
  );
}

interface BoundaryProps {
  fallback: (error: unknown, retry: () => void) => ReactNode;
  /** When this changes, the children get another try. */
  resetOn?: unknown;
  children: ReactNode;
}

export class Boundary extends Component<BoundaryProps, { thrown?: { error: unknown } }> {
  override state: { thrown?: { error: unknown } } = {};

  static getDerivedStateFromError(error: unknown) {
    return { thrown: { error } };
  }

  override componentDidUpdate(before: BoundaryProps) {
    if (this.state.thrown && before.resetOn !== this.props.resetOn) this.retry();
  }

  retry = () => this.setState({ thrown: undefined });

  override render() {
    return this.state.thrown ? this.props.fallback(this.state.thrown.error, this.retry) : this.props.children;
  }
}

/** Draws its children afresh after an error. Only one that is already on its way out can throw here. */
class Remounting extends Component<{ children: ReactNode }> {
  override state = {};
  static getDerivedStateFromError = () => ({});
  override render = () => this.props.children;
}

/**
 * A boundary for each `id`. React hands an error in a clean-up to the nearest boundary that stays,
 * which would then show it in place of the next content.
 */
export const Isolated = ({ id, ...props }: BoundaryProps & { id: string }) => (
  <Remounting>
    <Boundary key={id} {...props} />
  </Remounting>
);
