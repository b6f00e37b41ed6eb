import { QueueDenyDocument, QueueDismissDocument } from "../api/generated";
import { useAction } from "../api/requests";

const MOST_AT_ONCE = 1_000;

const WAYS = {
  deny: { operation: QueueDenyDocument, what: "denial of several items" },
  dismiss: { operation: QueueDismissDocument, what: "dismissal of several items" },
};

export type Way = keyof typeof WAYS;

/** Denies or dismisses any number of items. `run` gives how many were still open, or undefined if refused. */
export function useClearing(way: Way) {
  const { operation, what } = WAYS[way];
  const action = useAction(operation, { what });

  async function run(ids: string[], text: string | null = null) {
    let count = 0;
    for (let start = 0; start < ids.length; start += MOST_AT_ONCE) {
      const done = await action.run({ ids: ids.slice(start, start + MOST_AT_ONCE), text });
      if (!done) return undefined;
      count += done.cleared!.count;
    }
    return count;
  }
  return { ...action, run };
}
