import { useState } from "react";
import { Hint } from "../push/Hint";
import { Loaded, Refusal } from "../ui/states";
import { useAddress } from "./address";
import { Filters, isFiltered, NO_FILTERS } from "./Filters";
import { useItems } from "./items";
import { NoItems } from "./NoItems";
import { Rows } from "./Rows";
import { Workspaces } from "./Workspaces";

export function ListPane() {
  const { settled, workspace } = useAddress();
  const [filters, setFilters] = useState(NO_FILTERS);
  const [withAutomatic, setWithAutomatic] = useState(false);
  const hidesAutomatic = settled && !withAutomatic;
  const read = useItems(workspace, { open: !settled, automatic: hidesAutomatic ? false : null, ...filters });
  const title = settled ? "Settled" : "Queue";

  return (
    <section className="queue-list" aria-label={title}>
      <header>
        <h1 className="for-readers">{title}</h1>
        <Workspaces />
        <Filters filters={filters} onChange={setFilters} items={read.data?.nodes} />
        {settled && (
          <label className="check">
            <input
              type="checkbox"
              checked={withAutomatic}
              onChange={() => setWithAutomatic(!withAutomatic)}
            />
            Show automatic answers
          </label>
        )}
        {read.data && <Refusal error={read.error} />}
      </header>
      <div className="queue-scroll">
        <Loaded read={read}>
          {({ nodes: items, hasMore }) =>
            items.length ? (
              <>
                <Rows items={items} filters={filters} />
                {hasMore && (
                  <button type="button" className="queue-more" onClick={read.more}>
                    Show older items
                  </button>
                )}
              </>
            ) : (
              <NoItems
                filtered={isFiltered(filters)}
                stale={Boolean(read.error)}
                hidesAutomatic={hidesAutomatic}
              />
            )
          }
        </Loaded>
      </div>
      <Hint />
    </section>
  );
}
