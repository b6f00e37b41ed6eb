import { CirclePlay } from "lucide-react";
import { HoldsListDocument } from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { Empty, Loaded } from "../ui/states";
import { HoldRow } from "./HoldRow";
import "./holds.css";
import { PauseButton } from "./PauseButton";
import { Turns } from "./Turns";

export default function Holds() {
  const read = useLiveQuery(HoldsListDocument, {});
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
                {holds.map((hold) => (
                  <HoldRow key={hold.id} hold={hold} />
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
      <Turns />
    </div>
  );
}
