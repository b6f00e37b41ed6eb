import { HoldsDiscardTurnDocument, type HoldsTurnFragment } from "../api/generated";
import { useAction } from "../api/requests";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { Time } from "../ui/Time";
import { ActionDialog } from "./ActionDialog";
import { STATES } from "./Target";

export function TurnRow({ turn, onDiscard }: { turn: HoldsTurnFragment; onDiscard: () => void }) {
  const { label, tone } = stateOf(turn);
  return (
    <li className="row">
      <div className="grow holds-facts">
        <p>
          <span className={`tag ${tone}`}>{label}</span>{" "}
          <b>
            <Plain exact>{turn.session}</Plain>
          </b>
        </p>
        {turn.verdict.holds.map((hold) => (
          <p key={hold.id}>
            <span className="muted">
              {hold.forItem ? "Asked" : STATES[hold.strength].label} by <Plain>{hold.heldBy.name}</Plain>:
            </span>{" "}
            <Plain>{hold.reason}</Plain>
          </p>
        ))}
        <small>
          Parked <Time at={turn.parkedAt} /> · queue <Plain>{turn.queue}</Plain>
          {turn.attempt > 0 && ` · attempt ${turn.attempt}`}
        </small>
      </div>
      <button type="button" className="danger" onClick={onDiscard}>
        Discard
      </button>
    </li>
  );
}

function stateOf({ running, keyBusy, verdict }: HoldsTurnFragment) {
  if (running) return { label: "Running", tone: "good" };
  if (verdict.kind !== "PROCEED")
    return verdict.holds.every(({ forItem }) => forItem)
      ? { label: "Needs an answer", tone: "accent" }
      : STATES[verdict.kind];
  return { label: keyBusy ? "Behind another turn" : "Ready for a worker", tone: "" };
}

export function Discard({ turn, onClose }: { turn: HoldsTurnFragment; onClose: () => void }) {
  const discard = useAction(HoldsDiscardTurnDocument);
  async function confirm() {
    if (await discard.run({ id: turn.id })) onClose();
  }
  return (
    <ActionDialog title="Discard this turn?" busy={discard.busy} onClose={onClose}>
      {(close) => (
        <div className="stack">
          <p>
            The turn in the session{" "}
            <b>
              <Plain exact>{turn.session}</Plain>
            </b>{" "}
            ends for good. Its open items are dismissed, and its unspent approvals revoked.
          </p>
          <p className={turn.running ? "note warn" : "muted"}>
            {turn.running && "A worker has it now. "}A tool that is already running is not interrupted.
          </p>
          <Refusal error={discard.error} />
          <div className="row end">
            <button type="button" data-autofocus onClick={close}>
              {discard.error ? "Close" : "Keep it"}
            </button>
            <button type="button" className="danger" disabled={discard.busy} onClick={confirm}>
              Discard
            </button>
          </div>
        </div>
      )}
    </ActionDialog>
  );
}
