// The errors of a request. None of them is permission to run.

/** The root of this package's errors. */
export class HubError extends Error {
  override name = "HubError";
  /** Whether the same request may succeed later. A write may have been done already. */
  readonly retryable: boolean = false;
}

/** The hub's address or the token is missing or malformed, or something else answers at that address. */
export class NotConfigured extends HubError {
  override name = "NotConfigured";
}

/** The hub gave no usable response. */
export class Unreachable extends HubError {
  override name = "Unreachable";
  override readonly retryable = true;
}

/** The connection was silent for the whole timeout. */
export class NoResponse extends Unreachable {
  override name = "NoResponse";
}

/** The hub refused. A code that is newer than this client is thrown as this class itself. */
export class Refusal extends HubError {
  override name = "Refusal";
  override readonly retryable: boolean;
  readonly code: string;
  /** The error's `extensions`, such as `answeredBy` or `faults`. */
  readonly details: Readonly<Record<string, unknown>>;

  constructor(message: string, details: { code: string } & Record<string, unknown>) {
    super(message);
    this.code = details.code;
    this.retryable = details.retryable === true;
    this.details = details;
  }
}

export class Unauthenticated extends Refusal {
  override name = "Unauthenticated";
}

export class Forbidden extends Refusal {
  override name = "Forbidden";
}

export class NotFound extends Refusal {
  override name = "NotFound";
}

export class InvalidInput extends Refusal {
  override name = "InvalidInput";
}

export class Conflict extends Refusal {
  override name = "Conflict";
}

export class AlreadyAnswered extends Refusal {
  override name = "AlreadyAnswered";
}

/** An earlier execution spent this approval, so the action has run, or was started. */
export class AlreadyRedeemed extends Refusal {
  override name = "AlreadyRedeemed";
}

export class Suspended extends Refusal {
  override name = "Suspended";
}

export class Stopped extends Refusal {
  override name = "Stopped";
}

/** A cap is full. Only a person can free a slot, so do not retry. */
export class RateLimited extends Refusal {
  override name = "RateLimited";
}

export class TooManyRequests extends Refusal {
  override name = "TooManyRequests";

  get retryAfterMs(): number {
    const seconds = this.details.retryAfter;
    return 1000 * (typeof seconds === "number" && seconds > 0 ? seconds : 1);
  }
}

export class TooLarge extends Refusal {
  override name = "TooLarge";
}

export class Unavailable extends Refusal {
  override name = "Unavailable";
}

export class Internal extends Refusal {
  override name = "Internal";
}
