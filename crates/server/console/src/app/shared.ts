import { createContext, useContext } from "react";
import type { Query } from "../api/query";
import type { ApprovalRequest, Me, Session } from "../api/types";

/** What is read once for all pages. */
export const Shared = createContext<{ me: Me; approvals: Query<ApprovalRequest[]>; recent: Session[] } | null>(null);

export function useShared() {
  const shared = useContext(Shared);
  if (!shared) throw new Error("useShared is called outside the console");
  return shared;
}
