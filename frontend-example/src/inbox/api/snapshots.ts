import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { Operation } from "holdhub-client";
import { useEffect, useState } from "react";
import { cache } from "./cache";
import { hub } from "./hub";

/** For a query that reads a long history, such as a replay. */
export const SLOW = { timeoutMs: 120_000 };

/**
 * A query that costs too much to repeat after each change at the hub. It runs again when its variables or
 * `basis` change, once they have been still for `pauseMs`. Until then the last result stays, and is `stale`.
 */
export function useSnapshot<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  { pauseMs = 0, basis = "", timeoutMs }: { pauseMs?: number; basis?: string; timeoutMs?: number } = {},
) {
  const still = useIsStill(JSON.stringify([variables, basis]), pauseMs);
  const { data, error, isFetching, refetch } = useQuery(
    {
      queryKey: [operation, variables, basis],
      queryFn: ({ signal }) => hub.query(operation, variables, { timeoutMs, signal }),
      enabled: still,
      placeholderData: keepPreviousData,
    },
    cache,
  );
  const stale = !still || isFetching;
  return { data, error: (!stale && error) || undefined, stale, retry: () => void refetch() };
}

function useIsStill(value: string, pauseMs: number): boolean {
  const [earlier, setEarlier] = useState(value);
  useEffect(() => {
    const pause = setTimeout(() => setEarlier(value), pauseMs);
    return () => clearTimeout(pause);
  }, [value, pauseMs]);
  return pauseMs === 0 || earlier === value;
}
