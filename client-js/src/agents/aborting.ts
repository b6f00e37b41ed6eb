// What an aborted call tells the hub before it throws.
import { AlreadyRedeemed } from "../errors.js";
import type { RaiseInput } from "../generated.js";
import { abandon, raise, raiseAndRedeem, report } from "./item-writes.js";
import { Deadline } from "./retries.js";
import type { Caller } from "./settings.js";

const CLEAN_UP_MS = 3_000; // The longest that an abort is held up.
export const BEFORE_START = "It was cancelled before it started.";

/** What is known of a call that waits, so that it can be abandoned at any point. */
export type PendingCall = {
  input: RaiseInput;
  /** For a call that redeems. */
  attempt?: string;
  itemId?: string;
};

/** Sends although the caller's signal has aborted, and is waited for only briefly. It never throws. */
export async function cleanUp({ base, authorization }: Caller, work: (caller: Caller) => Promise<void>) {
  try {
    await work({ base, authorization, patienceMs: CLEAN_UP_MS, signal: AbortSignal.timeout(CLEAN_UP_MS) });
  } catch (error) {
    console.warn(`The hub was not told that this call was cancelled (${(error as Error).name}).`);
  }
}

export function giveUp(aborted: Caller, { input, attempt, itemId }: PendingCall): Promise<void> {
  return cleanUp(aborted, async (caller) => {
    // A raise in flight may yet arrive. Raising again is the one way to get its item either way.
    const id = itemId ?? (await raise(caller, input)).id;
    if (!(await abandon(caller, id)).redeemedAt || !attempt) return;
    // A redemption was in flight. If it was this call's, people should not think that it ran.
    try {
      const spent = await raiseAndRedeem(caller, { input, attempt, deadline: new Deadline(CLEAN_UP_MS) });
      if (spent.redeemedAt) await report(caller, id, false, BEFORE_START);
    } catch (error) {
      if (!(error instanceof AlreadyRedeemed)) throw error;
    }
  });
}
