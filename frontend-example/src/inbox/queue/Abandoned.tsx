import type { ReactNode } from "react";
import { QueueClearAbandonedDocument, QueueClearListedDocument } from "../api/generated";
import { useLive } from "../api/live";
import { useAction } from "../api/requests";
import { counted } from "../ui/parts";
import { Refusal } from "../ui/states";
import { Fold } from "./Fold";
import type { Item } from "./items";

const MOST_DISMISSED = 1_000; // By one call of `dismiss`.

type Props = { items: Item[]; narrowed: boolean; folded: boolean; onToggle: () => void; children: ReactNode };

/** The open items whose agents stopped waiting. None can be approved, so clearing needs no confirmation. */
export function Abandoned({ items, narrowed, folded, onToggle, children }: Props) {
  const { online } = useLive();
  const all = useAction(QueueClearAbandonedDocument);
  const listed = useAction(QueueClearListedDocument);
  const { busy, error } = narrowed ? listed : all;
  const ids = items.filter((item) => item.canAnswer).map((item) => item.id);

  // `dismissAbandoned` heeds no filter, and would clear items that a narrowed list does not show.
  async function clearListed() {
    for (let start = 0; start < ids.length; start += MOST_DISMISSED)
      if (!(await listed.run({ ids: ids.slice(start, start + MOST_DISMISSED) }))) return;
  }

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
            onClick={narrowed ? clearListed : () => all.run({})}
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
