import type { HoldFactsFragment } from "../api/generated";
import { Plain } from "../ui/Plain";
import { PLATFORM } from "./authority";

export const STATES = {
  SUSPENDED: { label: "Paused", tone: "warn" },
  STOPPED: { label: "Stopped", tone: "danger" },
};

/** What a hold covers, as a phrase. */
export function Target({ hold }: { hold: HoldFactsFragment }) {
  if (hold.scope === "PLATFORM") return "every agent on this hub";
  // "Every agent in Platform" would read as the whole hub, also where a team has taken that name.
  if (hold.scope === "WORKSPACE" && hold.workspace?.slug === PLATFORM) return "the operators’ workspace only";
  return (
    <>
      {hold.scope === "SESSION" && (
        <>
          session <Plain exact>{hold.session ?? ""}</Plain> of{" "}
        </>
      )}
      {hold.agent ? <Plain>{hold.agent.name}</Plain> : "every agent"}
      {hold.workspace && (
        <>
          {" "}
          in {hold.workspace.name.toLowerCase() === PLATFORM && "the workspace "}
          <Plain>{hold.workspace.name}</Plain>
        </>
      )}
    </>
  );
}
