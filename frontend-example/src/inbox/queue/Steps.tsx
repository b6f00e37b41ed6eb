import { ArrowLeft, ArrowRight, ChevronDown, ChevronUp } from "lucide-react";
import { Link } from "wouter";
import { useStore } from "../api/store";
import { useArmed } from "../ui/armed";
import { useAddress } from "./address";
import { neighbours, useOpening } from "./stepping";
import { useOpenCount } from "./Workspaces";

/** On a phone the item covers the list, so these take the place of its rows. */
export function Steps() {
  const { list } = useAddress();
  const { previous, next } = useStore(neighbours);
  const open = useOpening();
  return (
    <nav className="queue-steps narrow-only" aria-label="Other items">
      <Link href={list} className="button quiet">
        <ArrowLeft /> Back
      </Link>
      <button
        type="button"
        className="quiet icon"
        aria-label="Item before"
        disabled={!previous}
        onClick={() => open(previous)}
      >
        <ChevronUp />
      </button>
      <button
        type="button"
        className="quiet icon"
        aria-label="Item after"
        disabled={!next}
        onClick={() => open(next)}
      >
        <ChevronDown />
      </button>
    </nav>
  );
}

/** Under the thumb, once the item has left the queue. It waits a moment, so a double tap does not skip the result. */
export function Onward() {
  const { settled, workspace, list } = useAddress();
  const { next, first, gone } = useStore(neighbours);
  const waiting = useOpenCount(workspace);
  const armed = useArmed(Boolean(gone));
  const open = useOpening();
  if (settled || !gone) return null;
  return (
    <div className="queue-onward narrow-only">
      {first ? (
        <button type="button" className="primary" disabled={!armed} onClick={() => open(next ?? first)}>
          Next item {Boolean(waiting) && `(${waiting} waiting)`} <ArrowRight />
        </button>
      ) : (
        <Link href={list} className="button">
          Back to the queue
        </Link>
      )}
    </div>
  );
}
