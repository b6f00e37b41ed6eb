import { may, useViewer } from "../api/viewer";
import { Plain } from "../ui/Plain";
import type { Clearing } from "./ClearDialog";
import type { Flood } from "./floods";
import { Fold } from "./Fold";
import { SelectAll } from "./SelectAll";
import type { Selection } from "./selection";

type Props = {
  flood: Flood;
  selection: Selection;
  onToggle?: (flood: Flood) => void;
  onStop: (flood: Flood) => void;
  onClear: (clearing: Clearing) => void;
};

export function FloodHeading({ flood, selection, onToggle, onStop, onClear }: Props) {
  const { agent, workspace, items, folded } = flood;
  const mayStop = may(useViewer(), "AGENTS_INHIBIT", workspace.slug);
  const answerable = items.filter((item) => item.canAnswer);
  const verb = mayStop ? "Stop" : "Clear";
  return (
    <li className="queue-flood">
      <SelectAll label={`Select all from ${agent.name}`} items={items} selection={selection} />
      <Fold folded={folded} onToggle={onToggle && (() => onToggle(flood))}>
        <Plain>{agent.name}</Plain> <span className="tag accent">{items.length} items</span>
      </Fold>
      {(mayStop || answerable.length > 0) && (
        <button
          type="button"
          className="quiet danger"
          aria-label={`${verb} ${agent.name}`}
          onClick={() => (mayStop ? onStop(flood) : onClear({ way: "dismiss", items: answerable }))}
        >
          {verb}…
        </button>
      )}
    </li>
  );
}
