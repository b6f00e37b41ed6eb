import { Pause } from "lucide-react";
import { useState } from "react";
import { useViewer } from "../api/viewer";
import { scopesFor } from "./authority";
import { TakeHold } from "./TakeHold";

/** The button for an emergency pause or stop, for those who may take one. */
export function PauseButton({ label = "Pause" }: { label?: string }) {
  // Each press has a dialog of its own, since an earlier one may be closed and still waiting for the hub.
  const [press, setPress] = useState<number>();
  const offered = scopesFor(useViewer()).length > 0;
  return (
    <>
      {offered && (
        <button type="button" aria-haspopup="dialog" onClick={(event) => setPress(event.timeStamp)}>
          <Pause />
          {label}
        </button>
      )}
      {/* It outlasts the right to pause, or else its refusal would vanish with it. */}
      {press !== undefined && (
        <TakeHold key={press} onClose={() => setPress((open) => (open === press ? undefined : open))} />
      )}
    </>
  );
}
