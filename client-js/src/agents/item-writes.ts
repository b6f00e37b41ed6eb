// The writes of an item's life: raising, redeeming, reporting and abandoning. Each is safe to repeat.
import { Conflict, Suspended } from "../errors.js";
import {
  AbandonDocument,
  RaiseAndRedeemDocument,
  RaiseDocument,
  RedeemDocument,
  ReportDocument,
  type RaiseInput,
} from "../generated.js";
import { JsonText } from "../json.js";
import { unlessAborted } from "../timers.js";
import { TimedOut } from "./errors.js";
import { requireAnswer, summaryOf, type Item } from "./items.js";
import { pollItem, pollVerdict } from "./polling.js";
import { Deadline, retryWhenBusy, send } from "./retries.js";
import { within, type Caller } from "./settings.js";
import { storable } from "./text.js";

const LONGEST_REDEEM_RETRY_MS = 240_000; // The hub honours a repeated attempt for five minutes.
const PAUSE_POLL_MS = 3_000;
const RESULT_CHARACTERS = 2_000;

/** One execution of a call. The hub lets only the `attempt` that spent an approval repeat its redemption. */
export type Execution = { input: RaiseInput; attempt: string; deadline: Deadline };

export async function raise(caller: Caller, input: RaiseInput): Promise<Item> {
  return (await send(caller, RaiseDocument, { input })).raiseActionItem!;
}

/** If the item comes back redeemed, this execution has spent it. */
export async function raiseAndRedeem(caller: Caller, execution: Execution): Promise<Item> {
  const { input, attempt, deadline } = execution;
  try {
    const limited = within(caller, Math.min(deadline.leftMs, LONGEST_REDEEM_RETRY_MS));
    return (await send(limited, RaiseAndRedeemDocument, { input, attempt })).raiseAndRedeem!;
  } catch (error) {
    if (!(error instanceof Suspended)) throw error;
    // The item is spent, perhaps by this attempt, whose response was lost just before a pause began.
    // Only the hub can say, so redeem again once the pause ends.
    return redeem(caller, await raise(within(caller, deadline.leftMs), input), execution);
  }
}

/** Spends the item's approval, or throws. Under a pause it waits. */
export async function redeem(
  caller: Caller,
  item: Item,
  { input, attempt, deadline }: Execution,
): Promise<Item> {
  const { edited, argumentsText } = requireAnswer(item, "APPROVED");
  const approved = edited ? new JsonText(argumentsText!) : input.arguments;
  const variables = { id: item.id, tool: input.tool, arguments: approved, attempt };
  const once = () => send(within(caller, LONGEST_REDEEM_RETRY_MS), RedeemDocument, variables);

  for (let onPause = caller.onPause; ; onPause = undefined) {
    try {
      return (await retryWhenBusy(caller, deadline, once)).redeemApproval!;
    } catch (error) {
      // It may have been revoked or abandoned.
      if (error instanceof Conflict)
        requireAnswer(await pollItem(caller, item.id, new Deadline(0), 0), "APPROVED");
      if (!(error instanceof Suspended)) throw error;
      if (!deadline.leftMs) throw new TimedOut(error.message, summaryOf(item));
      await unlessAborted(Promise.resolve(onPause?.(error)), caller.signal);
    }
    // Other open items of the session suspend its verdict but not this approval, so retry soon.
    await pollVerdict(caller, item.session, deadline, PAUSE_POLL_MS);
  }
}

export async function report(caller: Caller, id: string, succeeded: boolean, text?: string): Promise<void> {
  await send(caller, ReportDocument, { id, succeeded, text: text && storable(text, RESULT_CHARACTERS) });
}

/** An item that is already spent stays as it is. */
export async function abandon(caller: Caller, id: string): Promise<{ redeemedAt: string | null }> {
  return (await send(caller, AbandonDocument, { id })).abandonActionItem!;
}
