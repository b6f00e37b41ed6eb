import { useEffect, useEffectEvent, useState } from "react";
import type { AnyVariables, CombinedError, TypedDocumentNode } from "urql";
import { client } from "./client";

/**
 * A query that costs too much to repeat after each change at the hub. It runs again when its variables or
 * `basis` change, once they have been still for `pauseMs`. Until then the last result stays, and is `stale`.
 */
export function useSnapshot<Data, Variables extends AnyVariables>(
  document: TypedDocumentNode<Data, Variables>,
  variables: Variables,
  { pauseMs = 0, basis = "" } = {},
) {
  const [tries, setTries] = useState(0);
  const [latest, setLatest] = useState<{ key?: string; data?: Data; error?: CombinedError }>({});
  const key = JSON.stringify([variables, basis, tries]);
  const read = useEffectEvent(() => client.query(document, variables).toPromise());

  useEffect(() => {
    let wanted = true;
    const pause = setTimeout(async () => {
      const { data, error } = await read();
      if (wanted) setLatest({ key, error, data: error ? undefined : data });
    }, pauseMs);
    return () => {
      wanted = false;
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
