import { useState } from "react";
import type { CheckedHoldFragment, HoldStrength } from "../api/generated";
import { useViewer } from "../api/viewer";
import { submitted } from "../ui/forms";
import { Refusal } from "../ui/states";
import { ActionDialog } from "./ActionDialog";
import { CoverageFields } from "./CoverageFields";
import "./holds.css";
import { useInView } from "./inView";
import { CheckSession } from "./SessionNotes";
import { startFrom, type Coverage } from "./start";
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
const SPANS = { "15 minutes": 900, "1 hour": 3_600, "4 hours": 14_400, "1 day": 86_400, "1 week": 604_800 };

export function TakeHold({ onClose }: { onClose: () => void }) {
  const viewer = useViewer();
  const inView = useInView();
  const [chosen, choose] = useState<Coverage>();
  const coverage = chosen ?? startFrom(viewer, inView);
  const [strength, setStrength] = useState<HoldStrength>("SUSPENDED");
  const [reason, setReason] = useState("");
  const [seconds, setSeconds] = useState("");
  const take = useTakeHold();
  const [toCheck, setToCheck] = useState<{ hold: CheckedHoldFragment; typed: string }>();

  const submit = submitted(async () => {
    const { scope, slug, agentId, session } = coverage;
    choose(coverage);
    const input = {
      scope,
      strength,
      workspace: scope === "WORKSPACE" ? slug : null,
      agentId: scope === "AGENT" || scope === "SESSION" ? agentId : null,
      session: scope === "SESSION" ? session : null,
      // The hub wants a reason, but an emergency should not wait for typing.
      reason: reason.trim() || "No reason given",
      expiresInSeconds: Number(seconds) || null,
    };
    const hold = await take.run(input);
    if (!hold) return;
    const typed = input.session?.trim();
    if (typed && (!hold.sessionKnown || hold.session !== typed)) setToCheck({ hold, typed });
    else onClose();
  });

  return (
    <ActionDialog title="Pause or stop agents" busy={take.busy} onClose={onClose}>
      {(close) => (
        <>
          <form className="stack holds-form" onSubmit={submit}>
            <Strengths chosen={strength} onPick={setStrength} />
            <CoverageFields coverage={coverage} inView={inView} onChange={choose} />
            <label>
              Reason
              <input
                value={reason}
                onChange={(event) => setReason(event.target.value)}
                placeholder="Your team and its agents will read it"
                autoComplete="off"
              />
            </label>
            <label>
              Lasts
              <select value={seconds} onChange={(event) => setSeconds(event.target.value)}>
                <option value="">Until it is released</option>
                {Object.entries(SPANS).map(([span, length]) => (
                  <option key={span} value={length}>
                    {span}
                  </option>
                ))}
              </select>
            </label>
            <div className="stack holds-foot">
              <Refusal error={take.error} />
              <div className="row end">
                <button type="button" onClick={close}>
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
            </div>
          </form>
          {/* Over the form, which keeps what was typed for another try. */}
          {toCheck && <CheckSession {...toCheck} onClose={onClose} onAnother={() => setToCheck(undefined)} />}
        </>
      )}
    </ActionDialog>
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
