import { StandingListDocument } from "../api/generated";
import { useLiveQuery } from "../api/requests";

/** The viewer's own standing approvals in a workspace, or everyone's for a manager. */
export function useStandingApprovals(slug: string) {
  return useLiveQuery(StandingListDocument, { slug }, { polled: true });
}
