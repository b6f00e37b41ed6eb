import { Archive, UsersRound } from "lucide-react";
import { useState } from "react";
import { ItemDismissDocument, type ItemDetailFragment } from "../api/generated";
import { useAction } from "../api/requests";
import { ReasonDialog } from "./ReasonDialog";
import { Targets } from "./Targets";

/** What can be done with an open item short of answering it. */
export function Handling({ item, onLate }: { item: ItemDetailFragment; onLate: () => void }) {
  const [dialog, setDialog] = useState<"targets" | "dismiss">();
  const dismissal = useAction(ItemDismissDocument);
  const close = () => setDialog(undefined);

  async function dismiss(text: string | null) {
    const done = await dismissal.run({ id: item.id, text });
    if (done?.dismiss?.count === 0) onLate();
    return done;
  }

  return (
    <div className="row">
      <button type="button" onClick={() => setDialog("targets")}>
        <UsersRound /> Change who is asked
      </button>
      <button type="button" onClick={() => setDialog("dismiss")}>
        <Archive /> Dismiss
      </button>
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
