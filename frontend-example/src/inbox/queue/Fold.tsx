import { ChevronDown, ChevronRight } from "lucide-react";
import type { ReactNode } from "react";

/** The button that shows or hides a group's rows. Without `onToggle`, it is only the group's name. */
export function Fold(props: { folded: boolean; onToggle?: () => void; children: ReactNode }) {
  if (!props.onToggle) return <p className="queue-fold">{props.children}</p>;
  return (
    <button type="button" className="quiet queue-fold" aria-expanded={!props.folded} onClick={props.onToggle}>
      {props.folded ? <ChevronRight /> : <ChevronDown />}
      {props.children}
    </button>
  );
}
