import { Repeat, SlidersHorizontal } from "lucide-react";
import { useState } from "react";
import type { ItemDetailFragment, StandingInput } from "../api/generated";
import { amount, span } from "../ui/amounts";
import { Coverage } from "./Coverage";

type Terms = { seconds: number; uses: number; thisSessionOnly: boolean };

const USUAL: Terms = { seconds: 3_600, uses: 100, thisSessionOnly: true };
const SECONDS = [900, 3_600, 4 * 3_600, 8 * 3_600, 86_400];
const USES = [1, 10, 100, 1_000];

type Props = { item: ItemDetailFragment; ready: boolean; onGive: (terms: StandingInput) => void };

/** The button that approves an item and such calls from now on. It says all that it will cover. */
export function StandingOffer({ item: { standingOffer, tool, raisedBy, rule }, ready, onGive }: Props) {
  const [terms, setTerms] = useState(USUAL);
  const [changing, setChanging] = useState(false);
  if (!standingOffer || !tool) return null;

  // The bar grows upwards, so the choices go above: opening them moves no button under the pointer.
  return (
    <>
      {changing && <Choices terms={terms} onChange={setTerms} />}
      <div className="standing-offer">
        <button type="button" disabled={!ready} onClick={() => onGive(terms)}>
          <Repeat />
          <span>
            Approve for {span(terms.seconds)}
            <small>
              <Coverage
                agent={raisedBy.name}
                tool={tool}
                sameArguments={standingOffer.sameArguments}
                rule={rule?.name}
              />
              , in {terms.thisSessionOnly ? "this session" : <b>all its sessions</b>}, now and{" "}
              {terms.uses === 1 ? "once more" : `up to ${amount(terms.uses)} more times`}
            </small>
          </span>
        </button>
        <button
          type="button"
          className="quiet icon"
          aria-label="Change the standing approval’s terms"
          title="Change the terms"
          aria-expanded={changing}
          onClick={() => setChanging(!changing)}
        >
          <SlidersHorizontal />
        </button>
      </div>
    </>
  );
}

function Choices({ terms, onChange }: { terms: Terms; onChange: (terms: Terms) => void }) {
  return (
    <fieldset className="standing-terms" aria-label="The standing approval’s terms">
      <label>
        For
        <select
          autoFocus
          value={terms.seconds}
          onChange={({ target }) => onChange({ ...terms, seconds: Number(target.value) })}
        >
          {SECONDS.map((seconds) => (
            <option key={seconds} value={seconds}>
              {span(seconds)}
            </option>
          ))}
        </select>
      </label>
      <label>
        Uses
        <select
          value={terms.uses}
          onChange={({ target }) => onChange({ ...terms, uses: Number(target.value) })}
        >
          {USES.map((uses) => (
            <option key={uses} value={uses}>
              {amount(uses)}
            </option>
          ))}
        </select>
      </label>
      <label>
        Sessions
        <select
          value={terms.thisSessionOnly ? "this" : "all"}
          onChange={({ target }) => onChange({ ...terms, thisSessionOnly: target.value === "this" })}
        >
          <option value="this">This one</option>
          <option value="all">All</option>
        </select>
      </label>
    </fieldset>
  );
}
