// Long polls: for an item's answer, and for a pause to end. They outlast any outage, up to their deadline.
import { Stopped } from "../errors.js";
import { WaitForAnswerDocument, WaitForVerdictDocument } from "../generated.js";
import type { Operation } from "../operation.js";
import { unlessAborted } from "../timers.js";
import { hasEnded, summaryOf, type Item } from "./items.js";
import { retryWhenBusy, retryWhenUnreachable, sendOnce, type Deadline } from "./retries.js";
import type { Caller } from "./settings.js";

export const LONGEST_WAIT_MS = 50_000; // Under the 60 seconds after which proxies often give up.

/** Waits for an item that was just raised, if it needs a wait. */
export async function answered(caller: Caller, raised: Item, deadline: Deadline): Promise<Item> {
  if (hasEnded(raised)) return raised;
  await unlessAborted(Promise.resolve(caller.onWait?.(summaryOf(raised))), caller.signal);
  for (;;) {
    const item = await pollItem(caller, raised.id, deadline, LONGEST_WAIT_MS);
    if (!item.answer && item.verdict.kind === "STOPPED") await pollVerdict(caller, item.session, deadline, 0);
    if (hasEnded(item) || !deadline.leftMs) return item;
  }
}

export async function pollItem(caller: Caller, id: string, deadline: Deadline, longestMs: number) {
  return (await poll(caller, WaitForAnswerDocument, { id }, deadline, longestMs)).actionItem;
}

/** Throws `Stopped`, with the reason, for any verdict but PROCEED and SUSPENDED. */
export async function pollVerdict(
  caller: Caller,
  session: string | undefined,
  deadline: Deadline,
  longestMs: number,
) {
  const { verdict } = await poll(caller, WaitForVerdictDocument, { session }, deadline, longestMs);
  if (verdict.kind === "PROCEED" || verdict.kind === "SUSPENDED") return verdict;
  const { heldBy, reason } = verdict.holds[0]!;
  throw new Stopped(`${heldBy.name} stopped this work: ${reason}`, { code: "stopped" });
}

/** Each retry recomputes the wait, so that it ends by the deadline. */
function poll<Data, Variables extends { wait: number }>(
  caller: Caller,
  operation: Operation<Data, Variables>,
  variables: Omit<NoInfer<Variables>, "wait">,
  deadline: Deadline,
  longestMs: number,
): Promise<Data> {
  function once() {
    const wait = Math.ceil(Math.min(deadline.leftMs, longestMs) / 1000);
    return sendOnce(caller, operation, { ...variables, wait } as Variables, 1000 * wait);
  }
  return retryWhenUnreachable(caller, deadline, () => retryWhenBusy(caller, deadline, once));
}
