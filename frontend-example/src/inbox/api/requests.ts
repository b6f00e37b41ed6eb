import { createStore, type Operation, type Read, type Snapshot } from "holdhub-client";
import { useCallback, useEffect, useRef, useState } from "react";
import { hub, outcomeOf } from "./hub";
import { tellOfFailure, type About } from "./lateFailures";

const POLL_MS = 5_000;

const polls = createStore(0, (set) => {
  const timer = setInterval(() => document.hidden || set(Date.now()), POLL_MS);
  return () => clearInterval(timer);
});

/**
 * Runs `read` now and after each change at the hub. A new `key` starts over.
 * An automatic answer is in nobody's feed, so whatever shows its effects has to be `polled` too.
 */
export function useLiveRead<Data>(key: string, read: Read<Data>, { polled = false } = {}) {
  const reader = useRef(read);
  useEffect(() => {
    reader.current = read;
  });
  const [latest, setLatest] = useState<{ key: string; snapshot: Snapshot<Data> }>();
  useEffect(() => {
    const store = hub.live((query) => reader.current(query), ...(polled ? [polls] : []));
    return store.subscribe((snapshot) => setLatest({ key, snapshot }));
  }, [key, polled]);

  const snapshot: Snapshot<Data> = latest?.key === key ? latest.snapshot : { status: "connecting" };
  return { ...snapshot, retry: hub.refresh };
}

export function useLiveQuery<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  options?: { polled: boolean },
) {
  return useLiveRead(JSON.stringify(variables), (query) => query(operation, variables), options);
}

/**
 * A mutation with its progress. `run` gives the data, or undefined if it was refused or is in progress.
 * If it fails once its component has gone, a banner tells of it as the person's `what`, for the item `itemId`.
 */
export function useAction<Data, Variables>(
  operation: Operation<Data, Variables>,
  { repeatable = false, what = "last change", itemId }: Partial<About> & { repeatable?: boolean } = {},
) {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const running = useRef(false);
  const shown = useRef(false);
  useEffect(() => {
    shown.current = true;
    return () => void (shown.current = false);
  }, []);

  const run = useCallback(
    async (variables: Variables): Promise<Data | undefined> => {
      if (running.current) return undefined;
      running.current = true;
      setState({ busy: true });
      const { data, error } = await outcomeOf(hub.mutate(operation, variables, { repeatable }));
      running.current = false;
      setState({ busy: false, error });
      if (error && !shown.current) tellOfFailure({ what, itemId }, error);
      return data;
    },
    [operation, repeatable, what, itemId],
  );
  return { ...state, run };
}
