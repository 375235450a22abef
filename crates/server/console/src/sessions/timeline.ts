// Shortens, marks and searches what `tenon explain --json` prints.

import type { Node } from "../api/types";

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
      if (node.type === "approval" && !node.expired && node.asks.every(({ by, reason }) => asks.has(`${by} ${reason}`))) return [];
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

export type Mark = "denied" | "failed" | "expired";

function markOf(node: Node): Mark | false | null | undefined {
  switch (node.type) {
    case "hook":
      return node.verdict === "failed" ? "failed" : ["denied", "stopped"].includes(node.verdict) && "denied";
    case "result":
      if (["denied", "withheld", "needs_approval"].includes(node.status)) return "denied";
      return node.is_error && !["cancelled", "superseded", "aborted"].includes(node.status) && "failed";
    case "usage":
      // A call that was cancelled has an error of the kind `other` too.
      return node.error && node.error.kind !== "other" && "failed";
    case "approval":
      return node.expired && "expired";
    case "end":
      return node.outcome === "failed" && "failed";
  }
}

/** What went wrong in `node`, at any depth. */
export function marksOf(node: Node, marks = new Set<Mark>()) {
  const own = markOf(node);
  if (own) marks.add(own);
  node.children?.forEach((child) => marksOf(child, marks));
  return marks;
}

/** The texts in a value. Its keys are left out, since every node has the same. */
function textsOf(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value ? Object.values(value).flatMap(textsOf) : [];
}

/** What has all of the words of `filter`, with what is within it and the way to it. */
export function search(nodes: Node[], filter: string): Node[] {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (value: unknown) => {
    const text = textsOf(value).join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const within = (nodes: Node[]): Node[] =>
    nodes.flatMap((node) => {
      // A call is shown whole, with its hooks and its result.
      if (hasWords(node.type === "call" ? node : { ...node, id: "", children: [] })) return [node];
      const children = within(node.children ?? []);
      return children.length > 0 ? [{ ...node, children }] : [];
    });
  return words.length > 0 ? within(nodes) : nodes;
}
