import type { ItemDetailFragment } from "../api/generated";
import { may, type Viewer } from "../api/viewer";

/** It is open, and its agent still wants the answer. */
export function isAwaited(item: ItemDetailFragment): boolean {
  return !item.answer && !item.abandonedAt;
}

/** The hub's `canAnswer` stays true for an abandoned item, which can still be dismissed. */
export function isAnswerable(item: ItemDetailFragment): boolean {
  return item.canAnswer && isAwaited(item);
}

export function hasVoted(item: ItemDetailFragment, person: { id: string }): boolean {
  return item.approvedBy.some(({ id }) => id === person.id);
}

export function mayDenyAfterVoting(item: ItemDetailFragment, viewer: Viewer): boolean {
  return hasVoted(item, viewer) && may(viewer, "APPROVALS_ANSWER", item.workspace.slug);
}

export function mayDismiss(item: ItemDetailFragment, viewer: Viewer): boolean {
  return (
    item.canAnswer ||
    mayDenyAfterVoting(item, viewer) ||
    may(viewer, "WORKSPACES_MANAGE", item.workspace.slug)
  );
}
