// Shortens what `tenon explain --json` prints.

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
