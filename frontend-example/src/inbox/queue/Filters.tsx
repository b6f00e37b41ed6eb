import { useState } from "react";
import { QueueChoicesDocument, QueueWorkspaceChoicesDocument } from "../api/generated";
import { hub } from "../api/hub";
import type { Filtering } from "../filters/chosen";
import { HistoryFilters, useChoices } from "../filters/HistoryFilters";
import { Menu, type MenuProps, type Option } from "../filters/Menu";
import { Search } from "../filters/Search";
import { useAddress } from "./address";
import type { Item } from "./items";

const KIND: MenuProps = {
  name: "kind",
  label: "Kind",
  any: "Any kind",
  options: [
    ["approval", "Approvals"],
    ["question", "Questions"],
  ],
};

export function SettledFilters({ filtering }: { filtering: Filtering }) {
  const { workspace: slug, withAutomatic } = useAddress();
  const choices = useChoices(["settled", slug], async () =>
    slug
      ? (await hub.query(QueueWorkspaceChoicesDocument, { slug })).workspace
      : hub.query(QueueChoicesDocument, {}),
  );
  return (
    <>
      <HistoryFilters filtering={filtering} choices={choices} extra={KIND} />
      <label className="check">
        <input
          type="checkbox"
          checked={withAutomatic}
          onChange={() => filtering.choose({ automatic: withAutomatic ? "" : "yes" })}
        />
        Show automatic answers
      </label>
    </>
  );
}

export function OpenFilters({ filtering, items }: { filtering: Filtering; items?: Item[] }) {
  const agents = useAgentsSeen(items);
  return (
    <search className="queue-filters">
      <Search filtering={filtering} />
      <Menu {...KIND} filtering={filtering} />
      <Menu name="agent" label="Agent" any="Any agent" options={agents} filtering={filtering} />
    </search>
  );
}

/** Every agent that the list has shown, so that choosing one does not take the others off the menu. */
function useAgentsSeen(items: Item[] = []): Option[] {
  const [seen, setSeen] = useState(new Map<string, string>());
  const fresh = items.filter((item) => !seen.has(item.raisedBy.id));
  if (fresh.length) setSeen(new Map([...seen, ...fresh.map(agentOf)]));
  return [...seen].toSorted(([, one], [, other]) => one.localeCompare(other));
}

function agentOf({ raisedBy, workspace }: Item): Option {
  return [raisedBy.id, `${raisedBy.name} (${workspace.slug})`];
}
