import type { Item } from "./items";
import type { Selection } from "./selection";

/** One checkbox for several rows, folded or not. */
export function SelectAll({
  label,
  items,
  selection,
}: {
  label: string;
  items: Item[];
  selection: Selection;
}) {
  const own = items.filter((item) => item.canAnswer);
  const ticked = own.filter(({ id }) => selection.has(id)).length;
  const all = ticked === own.length;
  if (own.length === 0) return <span className="queue-tick" />;
  return (
    <label className="queue-tick">
      <input
        ref={(box) => void (box && (box.indeterminate = ticked > 0 && !all))}
        type="checkbox"
        aria-label={label}
        checked={all}
        onChange={() => selection.set(own, !all)}
      />
    </label>
  );
}
