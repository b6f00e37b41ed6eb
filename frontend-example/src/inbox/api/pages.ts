import type { Operation, Query } from "holdhub-client";
import { useEffect, useState } from "react";
import { hub } from "./hub";
import { useLiveRead } from "./requests";

export type Page<Node> = {
  nodes: Node[];
  totalCount?: number;
  pageInfo: { hasNextPage: boolean; endCursor?: string | null };
};
export type List<Node> = { nodes: Node[]; totalCount?: number; hasMore: boolean; more: () => void };

/**
 * The first pages of a live list. Every one is read again after a change, so nothing stays on screen
 * that the viewer may no longer see.
 */
export function usePagesRead<Node extends { id: string }>(
  key: string,
  readPage: (query: Query, after: string | null) => Promise<Page<Node>>,
  atFirst = 1,
  options?: { polled: boolean },
) {
  const [asked, setAsked] = useState<{ key: string; pages: number }>();
  const wanted = asked?.key === key ? asked.pages : atFirst;

  async function readPages(query: Query): Promise<List<Node>> {
    const nodes = new Map<string, Node>(); // One that moves between two reads could be on both pages.
    let after: string | null = null;
    for (let count = 1; ; count++) {
      const page: Page<Node> = await readPage(query, after);
      for (const node of page.nodes) nodes.set(node.id, node);
      const hasMore = page.pageInfo.hasNextPage;
      if (!hasMore || count >= wanted) {
        const more = () => setAsked({ key, pages: count + 1 });
        return { nodes: [...nodes.values()], totalCount: page.totalCount, hasMore, more };
      }
      after = page.pageInfo.endCursor ?? null;
    }
  }
  const read = useLiveRead(key, readPages, options);
  // A new key would empty the list, so a longer list is read as a change to this one.
  useEffect(() => {
    if (asked) hub.refresh();
  }, [asked]);

  return { ...read, more: () => read.data?.more() };
}

/** The same, for a query that takes `after`. */
export function usePages<Data, Variables, Node extends { id: string }>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  pageOf: (data: Data) => Page<Node>,
  atFirst = 1,
) {
  const readPage = async (query: Query, after: string | null) =>
    pageOf(await query(operation, { ...variables, after }));
  return usePagesRead(JSON.stringify(variables), readPage, atFirst);
}
