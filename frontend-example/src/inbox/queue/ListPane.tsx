import { HISTORY, useFiltering } from "../filters/chosen";
import { Hint } from "../push/Hint";
import { Loaded, Refusal } from "../ui/states";
import { useAddress } from "./address";
import { OpenFilters, SettledFilters } from "./Filters";
import { useItems } from "./items";
import { NoItems } from "./NoItems";
import { OpenRows } from "./OpenRows";
import { SettledRows } from "./SettledRows";
import { Unattended } from "./Unattended";
import { Workspaces } from "./Workspaces";

export function ListPane() {
  const { settled, withAutomatic } = useAddress();
  const filtering = useFiltering(settled ? [...HISTORY, "kind"] : ["q", "kind", "agent"]);
  const { key, read, place } = useItems(filtering.chosen);
  const title = settled ? "Settled" : "Queue";

  return (
    <section className="queue-list" aria-label={title}>
      <header>
        <h1 className="for-readers">{title}</h1>
        <Workspaces />
        {settled ? (
          <SettledFilters filtering={filtering} />
        ) : (
          <OpenFilters filtering={filtering} items={read.data?.nodes} />
        )}
        {read.data && <Refusal error={read.error} />}
      </header>
      <div key={key} className="queue-scroll" data-scrolls>
        {!settled && <Unattended />}
        <Loaded read={read}>
          {(list) => (
            <div ref={place.ref} className="queue-rows">
              {list.nodes.length === 0 && (
                <NoItems
                  filtered={filtering.filtered}
                  stale={Boolean(read.error)}
                  hidesAutomatic={settled && !withAutomatic}
                />
              )}
              {settled ? (
                <SettledRows list={list} />
              ) : (
                <OpenRows items={list.nodes} chosen={filtering.chosen} />
              )}
            </div>
          )}
        </Loaded>
      </div>
      <Hint />
    </section>
  );
}
