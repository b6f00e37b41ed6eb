import { useCallback, useEffect, useRef, useState } from "react";
import type { AnyVariables, CombinedError, OperationResult, TypedDocumentNode } from "urql";
import { client } from "./client";
import { Store } from "./store";

const BREATH_MS = 150;
const POLL_MS = 5_000;

const changes = new Store(0);

/** Refetch everything on screen. */
export function changed() {
  changes.set(changes.get() + 1);
}

type Outcome<Data> = { data?: Data; error?: CombinedError };

/**
 * Runs `read` now and after each change at the hub, one run at a time, so a burst costs few reads.
 * A new `key` starts over. Data is kept after a failed read only if the hub could not be reached.
 * An automatic answer is in nobody's feed, so whatever shows its effects has to be `polled` too.
 */
export function useLiveRead<Data>(key: string, read: () => Promise<Outcome<Data>>, { polled = false } = {}) {
  const [latest, setLatest] = useState<Outcome<Data> & { key?: string }>({});
  const reader = useRef(read);
  useEffect(() => {
    reader.current = read;
  });

  useEffect(() => {
    const run = { ended: false, busy: false, stale: false };
    async function refresh() {
      run.stale = true;
      if (run.busy) return;
      run.busy = true;
      while (run.stale && !run.ended) {
        run.stale = false;
        const { data, error } = await reader.current();
        if (run.ended) return;
        const keep = error && (error.networkError || error.graphQLErrors[0]?.extensions.retryable);
        setLatest((old) => ({ key, error, data: keep && old.key === key ? old.data : (data ?? undefined) }));
        if (keep) run.stale = true;
        await new Promise((resume) => setTimeout(resume, keep ? 2_000 : BREATH_MS));
      }
      run.busy = false;
    }
    void refresh();
    const unsubscribe = changes.subscribe(() => void refresh());
    const poll = polled ? setInterval(() => document.hidden || void refresh(), POLL_MS) : undefined;
    return () => {
      run.ended = true;
      clearInterval(poll);
      unsubscribe();
    };
  }, [key, polled]);

  const { data, error }: Outcome<Data> = latest.key === key ? latest : {};
  return { data, error, retry: changed };
}

export function useLiveQuery<Data, Variables extends AnyVariables>(
  document: TypedDocumentNode<Data, Variables>,
  variables: Variables,
  options?: { polled: boolean },
) {
  const read = () => client.query(document, variables).toPromise();
  return useLiveRead<Data>(JSON.stringify(variables), read, options);
}

/** A mutation with its progress. `run` gives the data, or undefined if it was refused or is in progress. */
export function useAction<Data, Variables extends AnyVariables>(
  document: TypedDocumentNode<Data, Variables>,
) {
  const [state, setState] = useState<{ busy: boolean; error?: CombinedError }>({ busy: false });
  const running = useRef(false);

  const run = useCallback(
    async (variables: Variables): Promise<Data | undefined> => {
      if (running.current) return undefined;
      running.current = true;
      setState({ busy: true });
      const { data, error }: OperationResult<Data> = await client.mutation(document, variables);
      running.current = false;
      setState({ busy: false, error });
      changed();
      return error ? undefined : data;
    },
    [document],
  );
  return { ...state, run };
}
