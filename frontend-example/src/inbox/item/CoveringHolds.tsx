import { Link } from "wouter";
import type { HoldFactsFragment } from "../api/generated";
import { Plain } from "../ui/Plain";

const SCOPES = {
  PLATFORM: "the whole hub",
  WORKSPACE: "this workspace",
  AGENT: "this agent",
  SESSION: "this session",
};

/** The pauses and stops that keep the agent from acting on an answer. */
export function CoveringHolds({ holds }: { holds: HoldFactsFragment[] }) {
  return holds
    .filter((hold) => !hold.forItem)
    .map((hold) => (
      <p key={hold.id} className={hold.strength === "STOPPED" ? "note danger" : "note warn"}>
        <Plain>{hold.heldBy.name}</Plain> {hold.strength === "STOPPED" ? "stopped" : "paused"}{" "}
        {SCOPES[hold.scope]}: “<Plain>{hold.reason}</Plain>”. Nothing approved runs until{" "}
        <Link href="/holds">the hold</Link> is released.
      </p>
    ));
}
