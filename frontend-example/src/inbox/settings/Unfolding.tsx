import { ChevronDown, ChevronRight } from "lucide-react";
import { useState, type ReactNode } from "react";

/** A line of a list, with more beneath it on request. `line` places the button that asks. */
export function Unfolding(props: {
  label: string;
  about: string;
  startOpen?: boolean;
  line: (toggle: ReactNode) => ReactNode;
  children: ReactNode;
}) {
  const [open, setOpen] = useState(props.startOpen ?? false);
  return (
    <>
      {props.line(
        <button
          type="button"
          className="quiet"
          aria-label={`${props.label}: ${props.about}`}
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        >
          {open ? <ChevronDown /> : <ChevronRight />}
          {props.label}
        </button>,
      )}
      {open && <li className="stack settings-unfolded">{props.children}</li>}
    </>
  );
}
