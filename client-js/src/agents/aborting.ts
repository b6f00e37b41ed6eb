// What an aborted call tells the hub before it throws.
import { AlreadyRedeemed } from "../errors.js";
import type { RaiseInput } from "../generated.js";
import { abandon, raise, raiseAndRedeem, report } from "./item-writes.js";
import { Deadline } from "./retries.js";
import type { Caller } from "./settings.js";

const CLEAN_UP_MS = 3_000; // The longest that an abort is held up.
export const BEFORE_START = "It was cancelled before it started.";

/** What is known of a call that waits, so that it can be aborted at any point. */
export type PendingCall = {
  input: RaiseInput;
  /** For a call that redeems. */
  attempt?: string;
  itemId?: string;
  /** Meanwhile no request is in flight that could spend the approval. */
  awaitsAnswer?: boolean;
};

/** Sends although the caller's signal has aborted, and is waited for only briefly. It never throws. */
export async function cleanUp({ base, authorization }: Caller, work: (caller: Caller) => Promise<void>) {
  try {
    await work({ base, authorization, patienceMs: CLEAN_UP_MS, signal: AbortSignal.timeout(CLEAN_UP_MS) });
  } catch (error) {
    console.warn(`The hub was not told that this call was cancelled (${(error as Error).name}).`);
  }
}

export function giveUp(aborted: Caller, pending: PendingCall): Promise<void> {
  return cleanUp(aborted, async (caller) => {
    // A raise in flight may yet arrive. Raising again is the one way to get its item either way.
    const id = pending.itemId ?? (await raise(caller, pending.input)).id;
    if ((await abandon(caller, id)).redeemedAt) await reportIfSpent(caller, pending);
  });
}

/** For a call that can be resumed. An approval that is not spent stays so. */
export async function leaveOpen(aborted: Caller, pending: PendingCall): Promise<void> {
  if (pending.awaitsAnswer) return;
  await cleanUp(aborted, async (caller) => {
    if ((await raise(caller, pending.input)).redeemedAt) await reportIfSpent(caller, pending);
  });
}

/**
 * If an aborted call's redemption arrived, people should not think that it ran.
 * Another call with the same key may have spent the item instead. Only repeating the attempt can tell.
 */
async function reportIfSpent(caller: Caller, { input, attempt }: PendingCall) {
  if (!attempt) return;
  try {
    const spent = await raiseAndRedeem(caller, { input, attempt, deadline: new Deadline(CLEAN_UP_MS) });
    if (spent.redeemedAt) await report(caller, spent.id, false, BEFORE_START);
  } catch (error) {
    if (!(error instanceof AlreadyRedeemed)) throw error;
  }
}
