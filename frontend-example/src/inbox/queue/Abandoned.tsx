import type { ReactNode } from "react";
import { QueueClearAbandonedDocument } from "../api/generated";
import { useLive } from "../api/live";
import { useAction } from "../api/requests";
import { counted } from "../ui/parts";
import { Refusal } from "../ui/states";
import { useClearing } from "./clearing";
import { Fold } from "./Fold";
import type { Item } from "./items";

type Props = {
  items: Item[];
  narrowed: boolean;
  folded: boolean;
  onToggle?: () => void;
  children: ReactNode;
};

/** The open items whose agents stopped waiting. None can be approved, so clearing needs no confirmation. */
export function Abandoned({ items, narrowed, folded, onToggle, children }: Props) {
  const { online } = useLive();
  const all = useAction(QueueClearAbandonedDocument);
  // `dismissAbandoned` heeds no filter, and would clear items that a narrowed list does not show.
  const listed = useClearing("dismiss");
  const { busy, error } = narrowed ? listed : all;
  const ids = items.filter((item) => item.canAnswer).map((item) => item.id);

  return (
    <section className="queue-abandoned" aria-label="Abandoned">
      <div className="queue-flood">
        <Fold folded={folded} onToggle={onToggle}>
          Abandoned <span className="tag warn">{counted(items.length, "item")}</span>
        </Fold>
        {ids.length > 0 && (
          <button
            type="button"
            className="quiet"
            disabled={busy || !online}
            onClick={() => (narrowed ? listed.run(ids) : all.run({}))}
          >
            {narrowed ? "Clear these" : "Clear all"}
          </button>
        )}
      </div>
      <Refusal error={error} />
      {!folded && <small className="queue-about">Their agents stopped waiting.</small>}
      <ul>{children}</ul>
    </section>
  );
}
