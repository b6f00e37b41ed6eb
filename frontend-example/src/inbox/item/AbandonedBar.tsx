import { Archive } from "lucide-react";
import { ItemDismissDocument, type ItemDetailFragment } from "../api/generated";
import { useLive } from "../api/live";
import { useAction } from "../api/requests";
import { useViewer } from "../api/viewer";
import { useArmed } from "../ui/armed";
import { Refusal } from "../ui/states";
import { mayDismiss } from "./state";

/** Takes the answer bar's place. Clear is at the other end from Approve, so a late tap does not land on it. */
export function AbandonedBar({ item }: { item: ItemDetailFragment }) {
  const viewer = useViewer();
  const { run, busy, error } = useAction(ItemDismissDocument, { what: "dismissal", itemId: item.id });
  const armed = useArmed(useLive().online);
  return (
    <section className="item-bar stack" aria-label="Abandoned item">
      <Refusal error={error} />
      <div className="row">
        {mayDismiss(item, viewer) && (
          <button type="button" disabled={busy || !armed} onClick={() => run({ id: item.id })}>
            <Archive /> Clear
          </button>
        )}
        <p className="grow muted">
          The agent stopped waiting. This can no longer be{" "}
          {item.kind === "APPROVAL" ? "approved" : "answered"}.
        </p>
      </div>
    </section>
  );
}
