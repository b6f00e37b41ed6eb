// Running an approved action, and reporting how it went. A lost report never hides the action's own outcome.
import { BEFORE_START, cleanUp } from "./aborting.js";
import { report } from "./item-writes.js";
import type { Caller } from "./settings.js";

/** An approval that this process has redeemed. */
export type Spent = { caller: Caller; itemId: string };

export async function perform<Result>(spent: Spent, action: () => Result): Promise<Awaited<Result>> {
  await checkNotAborted(spent);
  let failure: string | undefined;
  try {
    return await action();
  } catch (error) {
    failure = failureOf(spent, error);
    throw error;
  } finally {
    await reportQuietly(spent, failure);
  }
}

/** `perform`, for an action that yields its results. */
export async function* performStream<Part>(
  spent: Spent,
  action: () => AsyncIterable<Part>,
): AsyncGenerator<Part> {
  await checkNotAborted(spent);
  let failure: string | undefined = "Its results were not read to the end.";
  try {
    yield* action();
    failure = undefined;
  } catch (error) {
    failure = failureOf(spent, error);
    throw error;
  } finally {
    await reportQuietly(spent, failure);
  }
}

/** Without a `failure`, it succeeded. */
export async function reportQuietly({ caller, itemId }: Spent, failure?: string): Promise<void> {
  const send = (by: Caller) => report(by, itemId, failure === undefined, failure);
  try {
    await send(caller);
  } catch {
    if (caller.signal?.aborted) await cleanUp(caller, send);
  }
}

async function checkNotAborted(spent: Spent) {
  const { signal } = spent.caller;
  if (!signal?.aborted) return;
  await reportQuietly(spent, BEFORE_START);
  throw signal.reason;
}

/** Of an error only the name is reported, since its message may hold a secret. */
function failureOf({ caller }: Spent, error: unknown): string {
  if (caller.signal?.aborted) return "It was cancelled after it had started.";
  return `It threw ${error instanceof Error ? error.name : "a value that is not an Error"}.`;
}
