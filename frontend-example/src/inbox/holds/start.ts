import type { HoldScope } from "../api/generated";
import type { Viewer } from "../api/viewer";
import { placesFor, scopesFor } from "./authority";
import type { InView } from "./inView";

/** What the Pause dialog is set to cover. An empty string is yet to be chosen. */
export type Coverage = { scope: HoldScope; slug: string; agentId: string; session: string };

/** It starts from what is on screen, and never guesses between teams: the wrong pause looks like the right one. */
export function startFrom(viewer: Viewer, { slug, agentId = "", session = "" }: InView): Coverage {
  const wanted: HoldScope[] = agentId ? ["AGENT", "WORKSPACE"] : ["WORKSPACE", "AGENT"];
  const allowed = wanted.find((each) =>
    placesFor(viewer, each).some((place) => !slug || place.slug === slug),
  );
  const scope = allowed ?? scopesFor(viewer)[0] ?? "WORKSPACE";
  const teams = (agentId ? viewer.workspaces : placesFor(viewer, scope)).filter((each) => !each.isPlatform);
  return { scope, slug: slug ?? (teams.length === 1 ? teams[0]!.slug : ""), agentId, session };
}
