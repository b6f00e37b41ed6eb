import type { HoldFactsFragment } from "../api/generated";

const WIDEST_FIRST = ["PLATFORM", "WORKSPACE", "AGENT", "SESSION"];

/** Holds of one width keep the hub's order, which has stops before pauses. */
export function widestFirst<Hold extends HoldFactsFragment>(holds: Hold[]): Hold[] {
  return WIDEST_FIRST.flatMap((scope) => holds.filter((hold) => hold.scope === scope));
}
