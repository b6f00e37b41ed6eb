import { Archive, UsersRound, X } from "lucide-react";
import { useState } from "react";
import { ItemAnswerDocument, ItemDismissDocument, type ItemDetailFragment } from "../api/generated";
import { useAction } from "../api/requests";
import { may, useViewer } from "../api/viewer";
import { ReasonDialog } from "./ReasonDialog";
import { mayDenyAfterVoting, mayDismiss } from "./state";
import { Targets } from "./Targets";

/** Actions on an open item other than answering it, and denial by someone who has already voted. */
export function Handling({ item, onLate }: { item: ItemDetailFragment; onLate: () => void }) {
  const [dialog, setDialog] = useState<"targets" | "dismiss" | "deny">();
  const dismissal = useAction(ItemDismissDocument, { what: "dismissal", itemId: item.id });
  const denial = useAction(ItemAnswerDocument, { what: "denial", itemId: item.id });
  const viewer = useViewer();
  const manager = may(viewer, "WORKSPACES_MANAGE", item.workspace.slug);
  const voter = mayDenyAfterVoting(item, viewer);
  const guarded = item.approvalsRequired > 1 || item.requestedBy || item.rule;
  const close = () => setDialog(undefined);

  async function dismiss(text: string | null) {
    const done = await dismissal.run({ id: item.id, text });
    if (done?.dismiss?.count === 0) onLate();
    return done;
  }

  if (!mayDismiss(item, viewer)) return null;
  return (
    <div className="row">
      {(manager || !guarded) && (
        <button type="button" onClick={() => setDialog("targets")}>
          <UsersRound /> Change who is asked
        </button>
      )}
      <button type="button" onClick={() => setDialog("dismiss")}>
        <Archive /> Dismiss
      </button>
      {voter && (
        <button type="button" className="danger" onClick={() => setDialog("deny")}>
          <X /> Deny after all
        </button>
      )}
      {dialog === "deny" && (
        <ReasonDialog
          title="Deny this item?"
          verb="Deny"
          action={denial}
          onConfirm={(text) => denial.run({ input: { itemId: item.id, decision: "DENY", text } })}
          onClose={close}
        >
          One denial settles it, whoever has approved.
        </ReasonDialog>
      )}
      {dialog === "targets" && <Targets item={item} onClose={close} />}
      {dialog === "dismiss" && (
        <ReasonDialog
          title="Dismiss this item?"
          verb="Dismiss"
          action={dismissal}
          onConfirm={dismiss}
          onClose={close}
        >
          It leaves everyone’s queue. The agent stops waiting, and nothing is approved.
        </ReasonDialog>
      )}
    </div>
  );
}
