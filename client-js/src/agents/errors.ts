// The errors that only an agent's calls have. None of them is permission to run.
import { HubError } from "../errors.js";
import type { RaisedItem } from "./items.js";

/** An argument cannot be shown to a person exactly, or their edit cannot be run exactly. */
export class BadArguments extends HubError {
  override name = "BadArguments";
}

/** `timeoutMs` passed. An item stays open, and the same `key` finds it again. */
export class TimedOut extends HubError {
  override name = "TimedOut";
  /** A checkpoint has none. */
  readonly item: RaisedItem | undefined;

  constructor(message: string, item?: RaisedItem) {
    super(message);
    this.item = item;
  }
}

/** The item ended without an approval or a reply. */
export class NotApproved extends HubError {
  override name = "NotApproved";
  readonly item: RaisedItem;
  readonly by: string;
  /** What `by` wrote. */
  readonly reason: string | null;

  constructor(whatHappened: string, item: RaisedItem, by: string, reason: string | null) {
    super(whatHappened + (reason ? `: ${reason}` : "."));
    this.item = item;
    this.by = by;
    this.reason = reason;
  }
}

/** A person said no, or a rule did. For a rule, `by` is the hub and `item.rule` names it. */
export class Denied extends NotApproved {
  override name = "Denied";
}

export class Dismissed extends NotApproved {
  override name = "Dismissed";
}

export class Expired extends NotApproved {
  override name = "Expired";
}

/** A person took the approval back before it was spent, or the policy no longer permits the call. */
export class Revoked extends NotApproved {
  override name = "Revoked";
}

/** An earlier call with this key stopped waiting for good. */
export class Abandoned extends NotApproved {
  override name = "Abandoned";
}
