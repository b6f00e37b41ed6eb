import type { ReactNode } from "react";
import { useLive } from "../api/live";
import { Dialog } from "../ui/Dialog";
import { submitOnCtrlEnter, submitted } from "../ui/forms";
import { Refusal } from "../ui/states";

/** Confirms an action, with an optional reason. It stays open if the action is refused. */
export function ReasonDialog(props: {
  title: string;
  verb: string;
  action: { busy: boolean; error?: Error };
  onConfirm: (text: string | null) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
  details?: ReactNode;
}) {
  const { online } = useLive();
  const confirm = submitted(async (field) => {
    if (await props.onConfirm(field("reason").trim() || null)) props.onClose();
  });
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <form className="stack" onSubmit={confirm}>
        <p className="muted">{props.children}</p>
        {props.details}
        <label>
          Reason (optional)
          <textarea name="reason" rows={2} data-autofocus onKeyDown={submitOnCtrlEnter} />
        </label>
        <Refusal error={props.action.error} />
        <div className="row end">
          <button type="button" onClick={props.onClose}>
            Cancel
          </button>
          <button type="submit" className="danger" disabled={props.action.busy || !online}>
            {props.verb}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
