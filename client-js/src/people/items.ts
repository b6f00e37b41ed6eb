// What the live queue and a live item read.
import {
  ItemStateDocument,
  ItemTextsDocument,
  QueuePageDocument,
  type ActionItemFilter,
  type ItemStateFragment,
  type ItemTextsFragment,
  type ListedItemFragment,
  type QueuePageQuery,
} from "../generated.js";
import type { Read } from "./reads.js";

const LARGEST_PAGE = 200;

export type QueueItem = ListedItemFragment;
export type ItemState = ItemStateFragment;
export type ItemDetails = ItemStateFragment & ItemTextsFragment;
export type Queue = { items: QueueItem[]; hasMore: boolean };

export type QueueOptions = {
  /** Left out: the open items. */
  filter?: ActionItemFilter;
  /** How many items to keep current. The default is 50. */
  first?: number;
};

export function readQueue({ filter, first = 50 }: QueueOptions): Read<Queue> {
  return async (query) => {
    const items = new Map<string, QueueItem>(); // One that moves between two reads could be on both pages.
    let page: QueuePageQuery["actionItems"] | undefined;
    do {
      const after: string | null | undefined = page?.pageInfo.endCursor;
      const size = Math.min(first - items.size, LARGEST_PAGE);
      page = (await query(QueuePageDocument, { filter, first: size, after })).actionItems;
      for (const item of page.nodes) items.set(item.id, item);
    } while (page.pageInfo.hasNextPage && items.size < first);
    return { items: [...items.values()], hasMore: page.pageInfo.hasNextPage };
  };
}

export function readItem(id: string): Read<ItemDetails> {
  let whole: ItemDetails | undefined;
  return async (query) =>
    whole
      ? { ...whole, ...(await query(ItemStateDocument, { id })).actionItem }
      : (whole = (await query(ItemTextsDocument, { id })).actionItem);
}
