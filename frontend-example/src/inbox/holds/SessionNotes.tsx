import type { CheckedHoldFragment } from "../api/generated";
import { Dialog } from "../ui/Dialog";
import { Plain } from "../ui/Plain";
import { STATES, Target } from "./Target";

export function UnknownSession({ hold }: { hold: CheckedHoldFragment }) {
  if (hold.sessionKnown !== false) return null;
  return (
    <p className="note warn">
      This agent has no item or turn in a session of that name. If the name is wrong, the agent carries on.
    </p>
  );
}

/** Says what was held, when that may not be what was meant. */
export function CheckSession({
  hold,
  typed,
  onClose,
  onAnother,
}: {
  hold: CheckedHoldFragment;
  typed: string;
  onClose: () => void;
  onAnother: () => void;
}) {
  const { label, tone } = STATES[hold.strength];
  const known = hold.sessionKnown !== false;
  return (
    <Dialog title={known ? "A similar session was held" : "That session is unknown"} onClose={onClose}>
      <div className="stack holds-form">
        <div className="holds-facts" role="alert">
          <p>
            <span className={`tag ${tone}`}>{label}</span>{" "}
            <b>
              <Target hold={hold} />
            </b>
          </p>
          <UnknownSession hold={hold} />
          {known && (
            <p>
              You typed <Plain exact>{typed}</Plain>, which differs from it only in letter case or Unicode
              form. Any other session that differs in that way is held too, and listed under Holds.
            </p>
          )}
        </div>
        <div className="row end">
          {!known && (
            <button type="button" onClick={onAnother}>
              Take another hold
            </button>
          )}
          <button type="button" className="primary" data-autofocus onClick={onClose}>
            Done
          </button>
        </div>
      </div>
    </Dialog>
  );
}
