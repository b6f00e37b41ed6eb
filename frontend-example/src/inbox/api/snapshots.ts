import { useEffect, useEffectEvent, useState } from "react";
import type { Operation } from "holdhub-client";
import { hub, outcomeOf } from "./hub";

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
  const [tries, setTries] = useState(0);
  const [latest, setLatest] = useState<{ key?: string; data?: Data; error?: Error }>({});
  const key = JSON.stringify([variables, basis, tries]);
  const read = useEffectEvent((signal: AbortSignal) =>
    hub.query(operation, variables, { timeoutMs, signal }),
  );

  useEffect(() => {
    const reading = new AbortController();
    const pause = setTimeout(async () => {
      const outcome = await outcomeOf(read(reading.signal));
      if (!reading.signal.aborted) setLatest({ key, ...outcome });
    }, pauseMs);
    return () => {
      reading.abort();
      clearTimeout(pause);
    };
  }, [key, pauseMs]);

  const stale = latest.key !== key;
  return {
    data: latest.data,
    error: stale ? undefined : latest.error,
    stale,
    retry: () => setTries(tries + 1),
  };
}
