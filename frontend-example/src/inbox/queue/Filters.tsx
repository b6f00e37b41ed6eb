import { useState } from "react";
import type { Filtering } from "../filters/chosen";
import { Menu, type MenuProps, type Option } from "../filters/Menu";
import { Search } from "../filters/Search";
import type { Item } from "./items";

export const KIND: MenuProps = {
  name: "kind",
  label: "Kind",
  any: "Any kind",
  options: [
    ["approval", "Approvals"],
    ["question", "Questions"],
  ],
};

/** The filters of the open items. */
export function Filters({ filtering, items }: { filtering: Filtering; items?: Item[] }) {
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
