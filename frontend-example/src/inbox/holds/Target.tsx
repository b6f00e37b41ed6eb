import type { HoldFactsFragment } from "../api/generated";
import { Plain } from "../ui/Plain";

export const STATES = {
  SUSPENDED: { label: "Paused", tone: "warn" },
  STOPPED: { label: "Stopped", tone: "danger" },
};

/** What a hold covers, as a phrase. */
export function Target({ hold }: { hold: HoldFactsFragment }) {
  if (hold.scope === "PLATFORM") return "every agent on this hub";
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
          in <Plain>{hold.workspace.name}</Plain>
        </>
      )}
    </>
  );
}
