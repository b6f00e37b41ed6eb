// Sending what is safe to repeat, again and again until a deadline.
import { TooManyRequests, Unavailable, Unreachable } from "../errors.js";
import { post } from "../http.js";
import type { Operation } from "../operation.js";
import { jittered, sleep } from "../timers.js";
import { checkedMs } from "./option-checks.js";
import type { Caller } from "./settings.js";

const RESPONSE_MS = 15_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 3_000;

export class Deadline {
  readonly #at: number;

  constructor(timeoutMs = Infinity) {
    this.#at = performance.now() + checkedMs(timeoutMs, "timeoutMs");
  }

  get leftMs(): number {
    return Math.max(this.#at - performance.now(), 0);
  }
}

/** Retries for the caller's patience while the hub is unreachable. */
export function send<Data, Variables>(
  caller: Caller,
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
): Promise<Data> {
  const once = () => sendOnce(caller, operation, variables);
  return retryWhenUnreachable(caller, new Deadline(caller.patienceMs), once);
}

/** `waitMs` is how long the hub may keep a long poll open. */
export function sendOnce<Data, Variables>(
  { base, authorization, signal }: Caller,
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  waitMs = 0,
): Promise<Data> {
  return post(operation, variables, { base, authorization, signal, timeoutMs: waitMs + RESPONSE_MS });
}

export function retryWhenUnreachable<T>(
  caller: Caller,
  deadline: Deadline,
  once: () => Promise<T>,
): Promise<T> {
  return retry(caller, deadline, once, (error, failures) =>
    error instanceof Unreachable || error instanceof Unavailable
      ? jittered(Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS))
      : undefined,
  );
}

/** For a wait that the hub refuses with `too_many_requests`. */
export function retryWhenBusy<T>(caller: Caller, deadline: Deadline, once: () => Promise<T>): Promise<T> {
  // A little longer than asked, so that waits that were refused together do not return together.
  return retry(caller, deadline, once, (error) =>
    error instanceof TooManyRequests ? error.retryAfterMs + jittered(error.retryAfterMs / 5) : undefined,
  );
}

/** An error with no pause is thrown. The last try is at the deadline. */
async function retry<T>(
  { signal }: Caller,
  deadline: Deadline,
  once: () => Promise<T>,
  pauseMsAfter: (error: unknown, failures: number) => number | undefined,
): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await once();
    } catch (error) {
      const pauseMs = pauseMsAfter(error, failures);
      if (pauseMs === undefined || !deadline.leftMs) throw error;
      await sleep(Math.min(pauseMs, deadline.leftMs), signal);
    }
  }
}
