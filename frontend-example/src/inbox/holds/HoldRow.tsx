import { useState } from "react";
import { HoldsReleaseDocument, type CheckedHoldFragment } from "../api/generated";
import { useAction } from "../api/requests";
import { useViewer } from "../api/viewer";
import { Dialog } from "../ui/Dialog";
import { submitted } from "../ui/forms";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { Time } from "../ui/Time";
import { mayRelease } from "./authority";
import { UnknownSession } from "./SessionNotes";
import { STATES, Target } from "./Target";

export function HoldRow({ hold }: { hold: CheckedHoldFragment }) {
  const viewer = useViewer();
  const [releasing, setReleasing] = useState(false);
  return (
    <li className="row">
      <Facts hold={hold} />
      {mayRelease(viewer, hold) && (
        <button type="button" onClick={() => setReleasing(true)}>
          Release
        </button>
      )}
      {releasing && <Release hold={hold} onClose={() => setReleasing(false)} />}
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
function Release({ hold, onClose }: { hold: CheckedHoldFragment; onClose: () => void }) {
  const release = useAction(HoldsReleaseDocument);
  const submit = submitted(async (field) => {
    if (await release.run({ id: hold.id, text: field("text").trim() || null })) onClose();
  });
  return (
    <Dialog title="Release this hold?" onClose={onClose}>
      <form className="stack" onSubmit={submit}>
        <Facts hold={hold} />
        <p className="muted">Work goes on at once, unless another hold covers it.</p>
        <label>
          Note (optional)
          <input name="text" autoComplete="off" />
        </label>
        <Refusal error={release.error} />
        <div className="row end">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" className="primary" disabled={release.busy}>
            Release
          </button>
        </div>
      </form>
    </Dialog>
  );
}
