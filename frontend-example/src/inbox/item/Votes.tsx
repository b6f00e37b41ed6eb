import { Check } from "lucide-react";
import type { ItemDetailFragment } from "../api/generated";
import { useViewer, type Viewer } from "../api/viewer";
import { whyUnattended } from "../queue/unattendedItems";
import { Plain } from "../ui/Plain";
import { hasVoted, isAwaited } from "./state";

/** The votes so far on an item that needs several approvers. */
export function Votes({ item }: { item: ItemDetailFragment }) {
  const viewer = useViewer();
  return (
    <section className="note row" aria-label="Approvals">
      <b>
        {item.approvedBy.length} of {item.approvalsRequired} approvals
      </b>
      {item.approvedBy.map(({ id, name }) => (
        <span key={id} className="tag good">
          <Check /> {id === viewer.id ? "You" : <Plain>{name}</Plain>}
        </span>
      ))}
      {isAwaited(item) && <small>One denial settles it.</small>}
    </section>
  );
}

/** For someone who sees an open item and cannot answer it. */
export function whyNotAsked(item: ItemDetailFragment, viewer: Viewer): string {
  if (item.requestedBy?.id === viewer.id)
    return "This was asked on your behalf, so someone else has to answer it.";
  if (item.targets.every((role) => role.answererCount === 0)) return whyUnattended(item);
  if (!hasVoted(item, viewer)) return "Your roles let you see this item, but not answer it.";
  return `You have approved. It waits for ${item.approvalsRequired - item.approvedBy.length} more.`;
}
