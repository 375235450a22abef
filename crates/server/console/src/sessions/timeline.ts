// What `tenon explain --json` prints.

import type { Ask, Decision, Outcome, Reason, Tokens } from "../api/types";

export interface Act {
  extension: string;
  point: string;
  verdict: string;
  keys: string[];
  reason: string | null;
  skipped: string[];
  tokens: number | null;
  micros: number | null;
  failure: string | null;
  consequence: string | null;
}

type Happening =
  | { type: "run"; number: number; user: string; model: string; outcome: Outcome | null }
  | { type: "step"; number: number }
  | { type: "call"; name: string; args: unknown; caller: string | null }
  | { type: "message"; from: string; is_extension: boolean; text: string; images: number }
  | { type: "reply"; text: string; cut: string | null }
  | { type: "usage"; model: string; purpose: string; usage: Tokens; error?: { message: string }; millis: number }
  | ({ type: "hook" } & Act)
  | { type: "arguments"; changes: { path: string; before?: unknown; after?: unknown }[] }
  | { type: "value"; point: string; value: unknown }
  | { type: "child"; agent: string; session: string }
  | { type: "recheck" }
  | { type: "approval"; asks: Ask[] }
  | { type: "decision"; decision: Decision; waited_millis: number }
  | {
      type: "result";
      status: string;
      is_error: boolean;
      by: string | null;
      excerpt: string;
      tokens: number;
      micros: number | null;
    }
  | { type: "rebase"; extension: string; replaced: number; messages: number; tokens: number }
  | { type: "fork"; from: string }
  | { type: "entry"; extension: string; kind: string; data: unknown }
  | { type: "resumed"; error: Reason | null }
  | { type: "end"; outcome: Outcome; reason: Reason | null; text: string; millis: number | null };

export type Node = Happening & { position: number; at: number; children?: Node[] };

export interface ExtensionTotal {
  extension: string;
  verdicts: Record<string, number>;
  skipped: number;
  calls: number;
  rebases: number;
  entries: number;
  tokens: number;
  micros: number;
}

export interface Spent extends Tokens {
  model: string;
  purpose: string;
  attempts: number;
  failures: number;
  cost: number | null;
  millis: number;
}

export interface Timeline {
  nodes: Node[];
  extensions: ExtensionTotal[];
  spent: Spent[];
}

/** Leaves out what would only say again what a line above says. */
export function withoutRepeats(nodes: Node[]): Node[] {
  const context = new Map<string, string>();
  let said = "";
  const prune = (siblings: Node[]): Node[] => {
    const asks = new Set<string>();
    return siblings.flatMap((node): Node[] => {
      if (node.type === "run") context.clear();
      if (node.type === "reply") said = node.text;
      if (node.type === "end" && node.text === said) return [{ ...node, text: "" }];
      if (node.type === "approval" && node.asks.every(({ by, reason }) => asks.has(`${by} ${reason}`))) return [];
      if (node.type === "hook" && node.verdict.startsWith("asked")) {
        if (asks.has(`${node.extension} ${node.reason}`)) return [];
        asks.add(`${node.extension} ${node.reason}`);
      }
      if (node.type === "hook" && node.verdict === "added" && node.skipped.length === 0) {
        const addition = `${node.keys.join()} ${node.tokens}`;
        if (context.get(node.extension) === addition) return [];
        context.set(node.extension, addition);
      }
      return [{ ...node, children: node.children && prune(node.children) }];
    });
  };
  return prune(nodes);
}
