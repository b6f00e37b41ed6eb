import { TimedOut } from "./errors.js";
import { checkNames } from "./option-checks.js";
import { LONGEST_WAIT_MS, pollVerdict } from "./polling.js";
import { Deadline } from "./retries.js";
import { CALL_OPTIONS, callerOf, type CallOptions } from "./settings.js";

export type CheckpointOptions = CallOptions & {
  /** A hold on this session counts too. */
  session?: string;
  /** How long to wait. The default is no limit. */
  timeoutMs?: number;
};

/** Resolves once no hold covers the agent. A stop throws `Stopped`. */
export async function checkpoint(options: CheckpointOptions = {}): Promise<void> {
  checkNames(options, ["session", "timeoutMs", ...CALL_OPTIONS]);
  const { session, timeoutMs } = options;
  const caller = callerOf(options);
  const deadline = new Deadline(timeoutMs);
  // Wait indefinitely only once the hub has responded, so that a wrong address does not hang.
  let verdict = await pollVerdict(
    caller,
    session,
    new Deadline(Math.min(caller.patienceMs, deadline.leftMs)),
    0,
  );
  while (verdict.kind !== "PROCEED") {
    if (!deadline.leftMs) throw new TimedOut(`The work is still held: ${verdict.holds[0]?.reason}`);
    verdict = await pollVerdict(caller, session, deadline, LONGEST_WAIT_MS);
  }
}
