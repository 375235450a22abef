import type { ApprovalRequest } from "../api/types";

/** A run that nobody drives, such as the command line's, is stored as waiting even once it is too late. */
export const hasExpired = (requests: Pick<ApprovalRequest, "expires">[]) =>
  requests.length > 0 && requests.every(({ expires }) => expires != null && expires <= Date.now());
