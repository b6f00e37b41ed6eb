import { ChevronDown, ChevronRight } from "lucide-react";
import type { ReactNode } from "react";

/** The button that shows or hides a group's rows. */
export function Fold(props: { folded: boolean; onToggle: () => void; children: ReactNode }) {
  return (
    <button type="button" className="quiet queue-fold" aria-expanded={!props.folded} onClick={props.onToggle}>
      {props.folded ? <ChevronRight /> : <ChevronDown />}
      {props.children}
    </button>
  );
}
