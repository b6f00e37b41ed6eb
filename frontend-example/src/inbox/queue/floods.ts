import type { Item } from "./items";

const FLOOD = 5;
const SHOWN_WHEN_FOLDED = 2;

export type Flood = { agent: Item["raisedBy"]; workspace: Item["workspace"]; count: number; folded: boolean };

/** A flood's heading and its items are siblings, so a row keeps its element, and its focus, when one forms. */
export type Line = { flood: Flood } | { item: Item; inFlood?: boolean };

/** Groups each flood (many items from one agent) at the position of its most urgent item.
 * A folded flood shows its first few items, and those in `kept`. */
export function foldFloods(
  items: Item[],
  isFolded: (agentId: string) => boolean,
  kept: (itemId: string) => boolean,
): Line[] {
  const byAgent = new Map<string, Item[]>(items.map((item) => [item.raisedBy.id, []]));
  for (const item of items) byAgent.get(item.raisedBy.id)!.push(item);

  return items.flatMap((item): Line[] => {
    const { raisedBy: agent, workspace } = item;
    const own = byAgent.get(agent.id)!;
    if (own.length < FLOOD) return [{ item }];
    if (item !== own[0]) return [];
    const folded = isFolded(agent.id);
    const shown = own.filter(({ id }, index) => !folded || index < SHOWN_WHEN_FOLDED || kept(id));
    return [
      { flood: { agent, workspace, count: own.length, folded } },
      ...shown.map((member) => ({ item: member, inFlood: true })),
    ];
  });
}
