import { infiniteQueryOptions, useInfiniteQuery } from "@tanstack/react-query";
import type { Operation, Query } from "holdhub-client";
import { useMemo, useRef } from "react";
import { cache } from "./cache";
import { hub } from "./hub";
import { useLiveRead } from "./requests";
import { useViewer } from "./viewer";

const KEPT_MS = 30 * 60_000;
const MOST_GROWN_ROWS = 1_000;
const REST_PER_READ = 3;
const LONGEST_REST_MS = 5_000;

type Row = { id: string };

export type Page<Node> = {
  nodes: Node[];
  totalCount?: number;
  pageInfo: { hasNextPage: boolean; endCursor?: string | null };
};
export type List<Node> = {
  nodes: Node[];
  totalCount?: number;
  hasMore: boolean;
  more: () => void;
  /** Why the next page could not be read. */
  moreError?: Error;
};

type ReadPage<Node> = (query: Query, after: string | null) => Promise<Page<Node>>;

type Options = {
  /** Whether to read every page at once. */
  whole?: boolean;
  polled?: boolean;
  /** A cheap read whose result changes whenever the list does. While it is the same, no page is read again. */
  revision?: (query: Query) => Promise<unknown>;
  /** For a list that gains rows at its top. It is kept for Back, and no row leaves from under the reader. */
  place?: { isScrolled: () => boolean };
};

/**
 * A live list in pages. `more` reads only the next one. All are read again after a change at the hub, so that
 * every row is current, and none stays that the viewer may no longer see.
 */
export function usePagesRead<Node extends Row>(key: string, readPage: ReadPage<Node>, options: Options = {}) {
  const { whole, polled, revision, place } = options;
  const queryKey = [useViewer().id, key];
  const inTurn = useTurns();
  const restUntil = useRef(0);
  const lastRevision = useRef<string>(undefined);

  const reading = (query: Query, kept?: Page<Node>) =>
    infiniteQueryOptions({
      queryKey,
      queryFn: ({ pageParam }) =>
        pageParam ? readPage(query, pageParam) : readFirst((after) => readPage(query, after), kept),
      initialPageParam: null as string | null,
      getNextPageParam: ({ pageInfo }) => (pageInfo.hasNextPage ? pageInfo.endCursor : null),
      gcTime: place ? KEPT_MS : 0,
    });
  const onRequest = reading((operation, variables) => hub.query(operation, variables));
  const list = useInfiniteQuery({ ...onRequest, enabled: false }, cache);

  async function readAgain(query: Query) {
    const shown = cache.getQueryData(onRequest.queryKey)?.pages ?? [];
    const kept = place?.isScrolled() ? shown[0] : undefined;
    const startedAt = Date.now();
    const { pages } = await cache.infiniteQuery({
      ...reading(query, kept),
      pages: whole ? Infinity : shown.length,
    });
    // A long history on a busy hub would otherwise be read without a break.
    const rest = place && (pages.length > 1 || kept) ? REST_PER_READ * (Date.now() - startedAt) : 0;
    restUntil.current = Date.now() + Math.min(rest, LONGEST_REST_MS);
  }
  const live = useLiveRead(
    key,
    async (query) => {
      const rest = restUntil.current - Date.now();
      if (rest > 0) await new Promise((wake) => setTimeout(wake, rest));
      const current = revision && JSON.stringify([key, await revision(query)]);
      if (!current || current !== lastRevision.current) {
        lastRevision.current = undefined;
        await inTurn(() => readAgain(query));
        lastRevision.current = current;
      }
      return true;
    },
    { polled },
  );

  const pages = live.error && live.status !== "offline" ? undefined : list.data?.pages;
  const nodes = useMemo(() => pages && withoutRepeats(pages.flatMap((page) => page.nodes)), [pages]);
  const more = () => void (list.isFetchingNextPage || inTurn(() => list.fetchNextPage()));
  const data: List<Node> | undefined = nodes && {
    nodes,
    totalCount: pages?.[0]?.totalCount,
    hasMore: list.hasNextPage,
    more,
    moreError: (list.isFetchNextPageError && list.error) || undefined,
  };
  return { ...live, data, more };
}

/** The same, for a query that takes `after`. */
export function usePages<Data, Variables, Node extends Row>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  pageOf: (data: Data) => Page<Node>,
  options?: Options,
) {
  const readPage = async (query: Query, after: string | null) =>
    pageOf(await query(operation, { ...variables, after }));
  return usePagesRead(JSON.stringify([operation, variables]), readPage, options);
}

/** The first page. It ends where `kept` did, however many rows have come since, so the others stay as they were. */
async function readFirst<Node extends Row>(
  read: (after: string | null) => Promise<Page<Node>>,
  kept?: Page<Node>,
) {
  const first = await read(null);
  const last = kept?.nodes.at(-1);
  if (!kept || !last) return first;

  const nodes: Node[] = [];
  for (let page = first; ; page = await read(page.pageInfo.endCursor ?? null)) {
    nodes.push(...page.nodes);
    const end = nodes.findIndex(({ id }) => id === last.id) + 1;
    if (end && page !== first) return { ...page, nodes: nodes.slice(0, end), pageInfo: kept.pageInfo };
    if (end || !page.pageInfo.hasNextPage || nodes.length >= MOST_GROWN_ROWS) return first;
  }
}

/** One that moves between two reads could be on two pages. */
function withoutRepeats<Node extends Row>(nodes: Node[]): Node[] {
  return [...new Map(nodes.map((node) => [node.id, node])).values()];
}

/** Runs reads one after another. The cache would cancel one of two, and so miss a change or a page. */
function useTurns() {
  const last = useRef<Promise<unknown>>(Promise.resolve());
  return (read: () => Promise<unknown>) => (last.current = last.current.then(read, read));
}
