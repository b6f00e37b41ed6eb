import { may, useViewer } from "../api/viewer";
import { Plain } from "../ui/Plain";
import type { Flood } from "./floods";
import { Fold } from "./Fold";

type Props = { flood: Flood; onToggle: (flood: Flood) => void; onStop: (flood: Flood) => void };

export function FloodHeading({ flood, onToggle, onStop }: Props) {
  const viewer = useViewer();
  return (
    <li className="queue-flood">
      <Fold folded={flood.folded} onToggle={() => onToggle(flood)}>
        <Plain>{flood.agent.name}</Plain> <span className="tag accent">{flood.count} items</span>
      </Fold>
      {may(viewer, "AGENTS_INHIBIT", flood.workspace.slug) && (
        <button
          type="button"
          className="quiet danger"
          aria-label={`Stop ${flood.agent.name}`}
          onClick={() => onStop(flood)}
        >
          Stop…
        </button>
      )}
    </li>
  );
}
