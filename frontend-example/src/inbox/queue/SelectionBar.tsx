import { Archive, X } from "lucide-react";
import { useLive } from "../api/live";
import { useKey } from "../ui/keys";
import type { Clearing } from "./ClearDialog";
import { SelectAll } from "./SelectAll";
import type { Selection } from "./selection";

/** What can be done with the ticked rows. There is no Approve: each approval needs its call to be read. */
export function SelectionBar(props: { selection: Selection; onClear: (clearing: Clearing) => void }) {
  const { selection, onClear } = props;
  const { selected: items, selectable } = selection;
  const { online } = useLive();
  const mayDeny = online && items.some((item) => item.kind === "APPROVAL");
  const deny = () => mayDeny && onClear({ way: "deny", items });
  useKey("d", deny, { first: true });
  useKey("Escape", selection.clear, { first: true });

  return (
    <section className="queue-selection" aria-label="Selected items">
      <SelectAll label={`Select all ${selectable.length}`} items={selectable} selection={selection} />
      <output className="grow">{items.length} selected</output>
      <button type="button" disabled={!online} onClick={() => onClear({ way: "dismiss", items })}>
        <Archive className="wide-only" /> Dismiss…
      </button>
      <button type="button" className="danger" disabled={!mayDeny} onClick={deny}>
        Deny…
      </button>
      <button type="button" className="quiet icon" aria-label="Select none" onClick={selection.clear}>
        <X />
      </button>
    </section>
  );
}
