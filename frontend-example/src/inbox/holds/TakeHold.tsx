import { useState } from "react";
import { type HoldScope, type CheckedHoldFragment, type HoldStrength } from "../api/generated";
import { useViewer } from "../api/viewer";
import { Dialog } from "../ui/Dialog";
import { submitted } from "../ui/forms";
import { Refusal } from "../ui/states";
import { placesFor, scopesFor } from "./authority";
import "./holds.css";
import { workspaceInView } from "./inView";
import { AgentPicker, likeliest, WorkspacePicker } from "./pickers";
import { CheckSession } from "./SessionNotes";
import { useTakeHold } from "./useTakeHold";

const STRENGTHS = {
  SUSPENDED: {
    verb: "Pause",
    busy: "Pausing…",
    effect: "Agents wait, then carry on once you release it. No work is lost.",
  },
  STOPPED: {
    verb: "Stop",
    busy: "Stopping…",
    effect: "Agents are told to give up their work, and can ask nothing new.",
  },
};
const SCOPES = {
  WORKSPACE: "A whole workspace",
  AGENT: "One agent",
  SESSION: "One session of an agent",
  PLATFORM: "Every agent on this hub",
};
const SPANS = { "15 minutes": 900, "1 hour": 3_600, "4 hours": 14_400, "1 day": 86_400, "1 week": 604_800 };

export function TakeHold({ onClose }: { onClose: () => void }) {
  const viewer = useViewer();
  const scopes = scopesFor(viewer);
  const [strength, setStrength] = useState<HoldStrength>("SUSPENDED");
  const [scope, setScope] = useState(scopes[0]!);
  const places = placesFor(viewer, scope);
  const [slug, setSlug] = useState(() => {
    const inView = workspaceInView.get() ?? new URLSearchParams(location.search).get("workspace");
    return places.find((place) => place.slug === inView)?.slug ?? likeliest(places);
  });
  const take = useTakeHold();
  const [toCheck, setToCheck] = useState<{ hold: CheckedHoldFragment; typed: string }>();

  const submit = submitted(async (field) => {
    const input = {
      scope,
      strength,
      workspace: scope === "WORKSPACE" ? slug : null,
      agentId: field("agent") || null,
      session: field("session") || null,
      // The hub wants a reason, but an emergency should not wait for typing.
      reason: field("reason").trim() || "No reason given",
      expiresInSeconds: Number(field("seconds")) || null,
    };
    const hold = await take.run(input);
    if (!hold) return;
    const typed = input.session?.trim();
    if (typed && (!hold.sessionKnown || hold.session !== typed)) setToCheck({ hold, typed });
    else onClose();
  });

  return (
    <Dialog title="Pause or stop agents" onClose={onClose}>
      <form className="stack holds-form" onSubmit={submit}>
        <Strengths chosen={strength} onPick={setStrength} />
        <label>
          Covers
          <select value={scope} onChange={(event) => setScope(event.target.value as HoldScope)}>
            {scopes.map((offered) => (
              <option key={offered} value={offered}>
                {SCOPES[offered]}
              </option>
            ))}
          </select>
        </label>
        {scope !== "PLATFORM" && (
          <div className="row holds-pickers">
            <WorkspacePicker among={places} slug={slug} onPick={setSlug} />
            {scope !== "WORKSPACE" && <AgentPicker key={slug} slug={slug} name="agent" />}
          </div>
        )}
        {scope === "SESSION" && (
          <label>
            Session
            <input name="session" required autoCapitalize="off" autoComplete="off" spellCheck={false} />
          </label>
        )}
        <label>
          Reason
          <input name="reason" placeholder="Your team and its agents will read it" autoComplete="off" />
        </label>
        <label>
          Lasts
          <select name="seconds">
            <option value="">Until it is released</option>
            {Object.entries(SPANS).map(([span, seconds]) => (
              <option key={span} value={seconds}>
                {span}
              </option>
            ))}
          </select>
        </label>
        <Refusal error={take.error} />
        <div className="row end">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button
            type="submit"
            className={strength === "STOPPED" ? "danger" : "primary"}
            disabled={take.busy}
          >
            {take.busy ? STRENGTHS[strength].busy : `${STRENGTHS[strength].verb} now`}
          </button>
        </div>
      </form>
      {/* Over the form, which keeps what was typed for another try. */}
      {toCheck && <CheckSession {...toCheck} onClose={onClose} onAnother={() => setToCheck(undefined)} />}
    </Dialog>
  );
}

function Strengths({ chosen, onPick }: { chosen: HoldStrength; onPick: (strength: HoldStrength) => void }) {
  return (
    <fieldset aria-label="Pause or stop">
      {(["SUSPENDED", "STOPPED"] as const).map((strength) => (
        <label key={strength} className="check holds-strength">
          <input
            type="radio"
            name="strength"
            checked={strength === chosen}
            data-autofocus={strength === chosen || undefined}
            onChange={() => onPick(strength)}
          />
          <span>
            {STRENGTHS[strength].verb} <small>{STRENGTHS[strength].effect}</small>
          </span>
        </label>
      ))}
    </fieldset>
  );
}
