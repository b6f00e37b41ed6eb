import type { HoldFactsFragment, HoldScope } from "../api/generated";
import { may, type Viewer } from "../api/viewer";

export const PLATFORM = "platform";

/** Taking and releasing need the same authority. A hold on the platform has no workspace of its own. */
function mayHold(viewer: Viewer, scope: HoldScope, slug = PLATFORM): boolean {
  if (scope === "PLATFORM") return slug === PLATFORM && may(viewer, "WORKSPACES_INHIBIT", slug);
  return may(viewer, scope === "WORKSPACE" ? "WORKSPACES_INHIBIT" : "AGENTS_INHIBIT", slug);
}

export function mayRelease(viewer: Viewer, hold: HoldFactsFragment): boolean {
  return mayHold(viewer, hold.scope, hold.scope === "PLATFORM" ? PLATFORM : hold.workspace?.slug);
}

/** Where the viewer may take a hold of this scope. */
export function placesFor(viewer: Viewer, scope: HoldScope) {
  return viewer.workspaces.filter(({ slug }) => mayHold(viewer, scope, slug));
}

/** The scopes that the viewer may hold. The first is the quickest that does not affect other teams. */
export function scopesFor(viewer: Viewer): HoldScope[] {
  const scopes = ["WORKSPACE", "AGENT", "SESSION", "PLATFORM"] as const;
  return scopes.filter((scope) => placesFor(viewer, scope).length > 0);
}
