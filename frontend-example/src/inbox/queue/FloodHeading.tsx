import { ChevronDown, ChevronRight } from "lucide-react";
import { may, useViewer } from "../api/viewer";
import { Plain } from "../ui/Plain";
import type { Flood } from "./floods";

type Props = { flood: Flood; onToggle: (flood: Flood) => void; onStop: (flood: Flood) => void };

export function FloodHeading({ flood, onToggle, onStop }: Props) {
  const viewer = useViewer();
  return (
    <li className="queue-flood">
      <button
        type="button"
        className="quiet queue-fold"
        aria-expanded={!flood.folded}
        onClick={() => onToggle(flood)}
      >
        {flood.folded ? <ChevronRight /> : <ChevronDown />}
        <Plain>{flood.agent.name}</Plain> <span className="tag accent">{flood.count} items</span>
      </button>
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
