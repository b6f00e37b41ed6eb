import type { Item } from "./items";

const FLOOD = 5;
const SHOWN_WHEN_FOLDED = 2;

export type Flood = { agent: Item["raisedBy"]; workspace: Item["workspace"]; items: Item[]; folded: boolean };

/** A flood's heading and its items are siblings, so a row keeps its element, and its focus, when one forms. */
export type Line = { flood: Flood } | { item: Item; inFlood?: boolean; hidden?: boolean };

/** The items of each agent that has many, by its id. */
export function floodsIn(items: Item[]): Map<string, Item[]> {
  const byAgent = new Map<string, Item[]>(items.map((item) => [item.raisedBy.id, []]));
  for (const item of items) byAgent.get(item.raisedBy.id)!.push(item);
  return new Map([...byAgent].filter(([, own]) => own.length >= FLOOD));
}

/**
 * Groups each flood at the position of its most urgent item. A folded one shows its first few items, the urgent
 * ones, and those in `kept`.
 */
export function foldFloods(
  items: Item[],
  isFolded: (agentId: string) => boolean,
  kept: (itemId: string) => boolean,
): Line[] {
  const floods = floodsIn(items);
  const grouped = new Set<string>();

  return items.flatMap((item): Line[] => {
    const { raisedBy: agent, workspace } = item;
    const own = floods.get(agent.id);
    if (!own) return [{ item }];
    if (grouped.has(agent.id)) return [];
    grouped.add(agent.id);
    const folded = isFolded(agent.id);
    return [
      { flood: { agent, workspace, items: own, folded } },
      ...own.map((member, index) => ({
        item: member,
        inFlood: true,
        hidden: folded && index >= SHOWN_WHEN_FOLDED && member.priority !== "URGENT" && !kept(member.id),
      })),
    ];
  });
}
