import { useState } from "react";
import { HoldsReleaseDocument, type CheckedHoldFragment } from "../api/generated";
import { useAction } from "../api/requests";
import { useViewer } from "../api/viewer";
import { submitted } from "../ui/forms";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { Time } from "../ui/Time";
import { ActionDialog } from "./ActionDialog";
import { mayRelease } from "./authority";
import { UnknownSession } from "./SessionNotes";
import { STATES, Target } from "./Target";

export function HoldRow({ hold, onRelease }: { hold: CheckedHoldFragment; onRelease: () => void }) {
  const viewer = useViewer();
  return (
    <li className="row">
      <Facts hold={hold} />
      {mayRelease(viewer, hold) && (
        <button type="button" onClick={onRelease}>
          Release
        </button>
      )}
    </li>
  );
}

function Facts({ hold }: { hold: CheckedHoldFragment }) {
  const { label, tone } = STATES[hold.strength];
  return (
    <div className="grow holds-facts">
      <p>
        <span className={`tag ${tone}`}>{label}</span>{" "}
        <b>
          <Target hold={hold} />
        </b>
      </p>
      <p>
        <Plain>{hold.reason}</Plain>
      </p>
      <small>
        By <Plain>{hold.heldBy.name}</Plain>, <Time at={hold.takenAt} /> ·{" "}
        {hold.expiresAt ? <>until {deadline(hold.expiresAt)}</> : "until it is released"}
      </small>
      <UnknownSession hold={hold} />
    </div>
  );
}

function deadline(at: string) {
  return (
    <time dateTime={at}>{new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}</time>
  );
}

/** Asks for confirmation, since the list is live and may have moved just before the tap. */
export function Release({ hold, onClose }: { hold: CheckedHoldFragment; onClose: () => void }) {
  const release = useAction(HoldsReleaseDocument);
  const [note, setNote] = useState("");
  const submit = submitted(async () => {
    if (await release.run({ id: hold.id, text: note.trim() || null })) onClose();
  });
  return (
    <ActionDialog title="Release this hold?" busy={release.busy} onClose={onClose}>
      {(close) => (
        <form className="stack" onSubmit={submit}>
          <Facts hold={hold} />
          <p className="muted">Work goes on at once, unless another hold covers it.</p>
          <label>
            Note (optional)
            <input value={note} onChange={(event) => setNote(event.target.value)} autoComplete="off" />
          </label>
          <Refusal error={release.error} />
          <div className="row end">
            <button type="button" onClick={close}>
              Cancel
            </button>
            <button type="submit" className="primary" disabled={release.busy}>
              Release
            </button>
          </div>
        </form>
      )}
    </ActionDialog>
  );
}
