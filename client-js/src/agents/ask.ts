import { parseJson } from "../json.js";
import { giveUp, type PendingCall } from "./aborting.js";
import { raise } from "./item-writes.js";
import { requireAnswer, summaryOf, type RaisedItem } from "./items.js";
import { checkNames } from "./option-checks.js";
import { answered } from "./polling.js";
import { Deadline } from "./retries.js";
import { CALL_OPTIONS, callerOf, within, type CallOptions } from "./settings.js";
import { inputOf, TERMS, type Terms } from "./terms.js";

export type AskOptions<Choice extends string = string> = Terms &
  CallOptions & {
    /** The reply must be one of these. */
    choices?: readonly Choice[];
    /** How long to wait. The item then stays open. The default is no limit. */
    timeoutMs?: number;
  };

export type Reply<Choice extends string = string> = {
  item: RaisedItem;
  by: string;
  /** A free reply, or a comment. */
  text: string | null;
  /** One of the `choices`, if there were any. */
  option: Choice | null;
  /** The filled form, if there was a `schema`. An integer that a number would round is a bigint. */
  data: unknown;
  /** The same as JSON text, with every digit of every decimal. */
  dataText: string | null;
};

/** Asks a question and waits for the reply. Without a `key`, aborting abandons the item. */
export async function ask<const Choice extends string = string>(
  title: string,
  options: AskOptions<Choice> = {},
): Promise<Reply<Choice>> {
  checkNames(options, [...TERMS, ...CALL_OPTIONS, "choices", "timeoutMs"]);
  const { key, choices, timeoutMs } = options;
  const pending: PendingCall = {
    input: inputOf(options, { title, kind: "QUESTION", options: choices as Choice[] | undefined }),
  };
  const caller = callerOf(options);
  const deadline = new Deadline(timeoutMs);
  try {
    const raised = await raise(within(caller, deadline.leftMs), pending.input);
    pending.itemId = raised.id;
    const item = await answered(caller, raised, deadline);
    const { by, text, option, dataText } = requireAnswer(item, "REPLIED");
    const data = dataText === null ? null : parseJson(dataText);
    return { item: summaryOf(item), by: by.name, text, option: option as Choice | null, data, dataText };
  } catch (error) {
    if (caller.signal?.aborted && key == null) await giveUp(caller, pending);
    throw error;
  }
}
