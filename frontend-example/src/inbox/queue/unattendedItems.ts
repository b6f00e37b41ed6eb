import {
  QueueUnattendedDocument,
  QueueUnattendedInDocument,
  type QueueUnattendedItemFragment,
} from "../api/generated";
import { usePagesRead } from "../api/pages";
import { may, useViewer } from "../api/viewer";
import { counted, namesOf } from "../ui/parts";

export type UnattendedItem = QueueUnattendedItemFragment;

const LATER_PAGE = 50;
const NONE = { nodes: [], totalCount: 0, pageInfo: { hasNextPage: false } };

/** The open items that too few people can answer, in one workspace or in all. Only managers have any. */
export function useUnattended(slug: string | undefined, atFirst: number) {
  const viewer = useViewer();
  const manages = (slug ? [{ slug }] : viewer.workspaces).some((each) =>
    may(viewer, "WORKSPACES_MANAGE", each.slug),
  );
  return usePagesRead<UnattendedItem>(
    JSON.stringify(["unattended", slug, atFirst, manages]),
    async (query, after) => {
      if (!manages) return NONE;
      const first = after ? LATER_PAGE : atFirst;
      if (!slug) return (await query(QueueUnattendedDocument, { first, after })).page;
      return (await query(QueueUnattendedInDocument, { slug, first, after })).workspace.page;
    },
  );
}

/** Why nobody can, as a sentence. */
export function whyUnattended({
  targets,
  approvalsRequired,
  approvedBy,
  requestedBy,
}: UnattendedItem): string {
  const roles = namesOf(targets);
  if (targets.every((role) => role.memberCount === 0)) return `Nobody is in ${roles}.`;
  if (targets.every((role) => role.answererCount === 0)) return `Nobody in ${roles} may answer items.`;
  if (approvalsRequired === 1 && requestedBy)
    return `Only ${requestedBy.name} could answer in ${roles}, and it was asked on their behalf.`;
  const missing = counted(
    approvalsRequired - approvedBy.length,
    approvedBy.length ? "more approval" : "approval",
  );
  return `It needs ${missing}, and too few people in ${roles} can give one.`;
}
