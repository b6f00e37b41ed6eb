import { Pause } from "lucide-react";
import { useState } from "react";
import { useViewer } from "../api/viewer";
import { scopesFor } from "./authority";
import { TakeHold } from "./TakeHold";

/** The button for an emergency pause or stop, for those who may take one. */
export function PauseButton({ label = "Pause" }: { label?: string }) {
  const [open, setOpen] = useState(false);
  if (scopesFor(useViewer()).length === 0) return null;
  return (
    <>
      <button type="button" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        <Pause />
        {label}
      </button>
      {open && <TakeHold onClose={() => setOpen(false)} />}
    </>
  );
}
