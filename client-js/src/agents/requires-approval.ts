import { obtain } from "./approve.js";
import { captured } from "./arguments.js";
import { checkGate, filledIn, type Gate } from "./gates.js";
import { checkNames } from "./option-checks.js";
import { perform } from "./results.js";
import type { CallOptions } from "./settings.js";

export type RequiresApprovalOptions<Args, Hidden extends keyof Args = never> = Gate<Args, Hidden> & {
  /** The name that is shown and approved, and that a policy matches. */
  tool: string;
  /** How long each call waits. Its item then stays open. The default is no limit. */
  timeoutMs?: number;
};

type Call = { signal?: AbortSignal };
type GivenCall = Pick<CallOptions, "signal">;
type GatedParameters<Args> = object extends Args
  ? [args?: Args, call?: GivenCall]
  : [args: Args, call?: GivenCall];

/**
 * Makes each call raise an approval, wait for it, redeem it, run, and report how it went.
 * The action gets a copy of the arguments, as they were approved. Without an approval it does not run.
 */
export function requiresApproval<Args extends object, Result, Hidden extends keyof Args = never>(
  action: (args: Args, call: Call) => Result,
  options: RequiresApprovalOptions<NoInfer<Args>, Hidden>,
): (...given: GatedParameters<Args>) => Promise<Awaited<Result>> {
  // Not the function's name, which a bundler may change. A rule for the tool would then no longer match.
  if (!options?.tool)
    throw new TypeError('Name the tool, as in requiresApproval(refund, { tool: "refund" }).');
  checkGate(options, "tool", "timeoutMs");
  if (Object.prototype.toString.call(action).includes("Generator"))
    throw new TypeError(
      "A generator runs after its call returns, so it cannot require approval. Wrap its work.",
    );

  return async function (this: unknown, args: object = {}, call: GivenCall = {}): Promise<Awaited<Result>> {
    checkNames(call, ["signal"]);
    const { signal } = call;
    const given = captured(args, options.hide);
    const { title, ...terms } = filledIn(options, options.tool, given, undefined);
    const { grant, spent } = await obtain<Args>(title, given, { ...terms, signal });
    return perform(spent, () => action.call(this, grant.arguments, { signal }));
  };
}
