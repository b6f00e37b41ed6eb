import { CirclePlay } from "lucide-react";
import { useState } from "react";
import { HoldsListDocument, type CheckedHoldFragment, type HoldsTurnFragment } from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { Empty, Loaded } from "../ui/states";
import { HoldRow, Release } from "./HoldRow";
import "./holds.css";
import { widestFirst } from "./order";
import { PauseButton } from "./PauseButton";
import { Discard } from "./TurnRow";
import { Turns } from "./Turns";

export default function Holds() {
  const read = useLiveQuery(HoldsListDocument, {});
  // The dialogs are not in their rows. What makes the hub refuse often removes the row too, and a dialog that
  // closed with it would look like success.
  const [releasing, setReleasing] = useState<CheckedHoldFragment>();
  const [discarding, setDiscarding] = useState<HoldsTurnFragment>();
  return (
    <div className="page stack loose">
      <section className="stack">
        <header className="row spread">
          <h1>Holds</h1>
          <PauseButton label="Pause or stop" />
        </header>
        <Loaded read={read}>
          {({ holds }) =>
            holds.length > 0 ? (
              <ul className="rows" aria-label="Holds in force">
                {widestFirst(holds).map((hold) => (
                  <HoldRow key={hold.id} hold={hold} onRelease={() => setReleasing(hold)} />
                ))}
              </ul>
            ) : (
              <Empty icon={CirclePlay} title="Nothing is paused or stopped">
                Agents wait only for the answers that they have asked for.
              </Empty>
            )
          }
        </Loaded>
      </section>
      <Turns onDiscard={setDiscarding} />
      {releasing && (
        <Release
          key={releasing.id}
          hold={releasing}
          onClose={() => setReleasing((open) => (open === releasing ? undefined : open))}
        />
      )}
      {discarding && (
        <Discard
          key={discarding.id}
          turn={discarding}
          onClose={() => setDiscarding((open) => (open === discarding ? undefined : open))}
        />
      )}
    </div>
  );
}
