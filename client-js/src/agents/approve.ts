import { Conflict } from "../errors.js";
import { randomKey } from "../random.js";
import { giveUp, leaveOpen, type PendingCall } from "./aborting.js";
import { captured, shown, type Arguments } from "./arguments.js";
import { raiseWithBuiltSchema } from "./built-schemas.js";
import { schemaOfValues } from "./edit-schemas.js";
import { edited } from "./edits.js";
import { BadArguments } from "./errors.js";
import { raiseAndRedeem, redeem, report, type Execution } from "./item-writes.js";
import { requireAnswer, summaryOf, type Item, type RaisedItem } from "./items.js";
import { checkNames } from "./option-checks.js";
import { answered } from "./polling.js";
import { reportQuietly, type Spent } from "./results.js";
import { Deadline } from "./retries.js";
import { CALL_OPTIONS, callerOf, type Caller, type CallOptions } from "./settings.js";
import { inputOf, TERMS, type Terms } from "./terms.js";

export type ApprovalTerms = Terms & {
  /** How many different people must approve. */
  approvalsRequired?: number;
  /** Whether the approver may change the arguments. */
  editable?: boolean;
};

export const APPROVAL_TERMS = ["approvalsRequired", "editable", "hide"];

export type ApproveOptions<Args extends object = Record<string, never>> = ApprovalTerms &
  CallOptions & {
    /** The name that is shown and approved, and that a policy matches. */
    tool?: string;
    arguments?: Args;
    /** Arguments whose values are not sent. The approval does not cover them. */
    hide?: readonly (keyof NoInfer<Args> & string)[];
    /** How long to wait. The item then stays open. The default is no limit. */
    timeoutMs?: number;
  };

/** A spent approval: permission to run `arguments` once, now. */
export type Grant<Args extends object = Record<string, never>> = {
  item: RaisedItem;
  by: string;
  /** What the approver wrote. */
  text: string | null;
  /** Exactly what was approved. Run these, never your own object, which may have changed or been edited. */
  arguments: Args;
  edited: boolean;
  /** Tells the people who were asked how the run went. */
  report(succeeded: boolean, text?: string): Promise<void>;
};

/**
 * Asks for approval, waits for it and redeems it. If this resolves, act once, on the grant's `arguments`.
 * Without a `key`, aborting abandons the item.
 */
export async function approve<Args extends object = Record<string, never>>(
  title: string,
  options: ApproveOptions<Args> = {},
): Promise<Grant<Args>> {
  checkNames(options, [...TERMS, ...APPROVAL_TERMS, ...CALL_OPTIONS, "tool", "arguments", "timeoutMs"]);
  const call = options.arguments === undefined ? undefined : captured(options.arguments, options.hide);
  return (await obtain<Args>(title, call, options)).grant;
}

export async function obtain<Args extends object>(
  title: string,
  call: Arguments | undefined,
  options: Omit<ApproveOptions, "arguments" | "hide"> & { toolSchema?: object },
): Promise<{ grant: Grant<Args>; spent: Spent }> {
  const { tool, approvalsRequired, editable, key, timeoutMs, toolSchema } = options;
  const buildsSchema = editable && call && options.schema == null;
  const schema = buildsSchema ? (toolSchema ?? schemaOfValues(call)) : options.schema;
  const input = inputOf(
    { ...options, schema },
    { title, tool, arguments: call && shown(call.visible), approvalsRequired, editable },
  );
  const caller = callerOf(options);
  const execution = { input, attempt: randomKey(), deadline: new Deadline(timeoutMs) };
  const raise = () =>
    buildsSchema ? raiseWithBuiltSchema(caller, execution, call) : raiseAndRedeem(caller, execution);
  const item = await raiseAndSpend(caller, execution, raise, key != null);

  const answer = requireAnswer(item, "APPROVED");
  const spent = { caller, itemId: item.id };
  let values = call?.visible;
  try {
    if (answer.edited) values = edited(call ?? captured({}), answer.argumentsText!);
  } catch (error) {
    throw await refusedEdit(spent, answer.by.name, (error as Error).message);
  }
  const grant: Grant<Args> = {
    item: summaryOf(item),
    by: answer.by.name,
    text: answer.text,
    arguments: { ...values, ...call?.secrets } as Args,
    edited: answer.edited,
    // Not under the call's signal: a run that was aborted has to be reported too.
    report: (succeeded, text) => report({ ...caller, signal: undefined }, item.id, succeeded, text),
  };
  return { grant, spent };
}

/** Reports that an edit was approved but did not run, and gives the error to throw. */
export async function refusedEdit(spent: Spent, by: string, why: string): Promise<BadArguments> {
  await reportQuietly(spent, `It did not run, because the edit cannot be run exactly. ${why}`);
  return new BadArguments(`${by} edited the arguments, and the edit cannot be run exactly. ${why}`);
}

/** A call that the policy allows takes one request. */
async function raiseAndSpend(
  caller: Caller,
  execution: Execution,
  raise: () => Promise<Item>,
  resumable: boolean,
): Promise<Item> {
  const pending: PendingCall = { input: execution.input, attempt: execution.attempt };
  try {
    const raised = await raise();
    if (raised.redeemedAt) return raised;
    pending.itemId = raised.id;
    pending.awaitsAnswer = true;
    const settled = await answered(caller, raised, execution.deadline);
    pending.awaitsAnswer = false;
    const item = await redeem(caller, settled, execution);
    if (item.redeemedAt) return item;
    throw new Conflict("The hub did not spend the approval.", { code: "conflict" });
  } catch (error) {
    if (caller.signal?.aborted) await (resumable ? leaveOpen : giveUp)(caller, pending);
    throw error;
  }
}
