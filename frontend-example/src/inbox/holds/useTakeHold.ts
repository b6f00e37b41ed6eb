import { randomKey } from "holdhub-client";
import { useState } from "react";
import { HoldsTakeDocument, type HoldInput } from "../api/generated";
import { codeOf, hub, outcomeOf } from "../api/hub";
import { useViewer } from "../api/viewer";
import { useKept } from "../ui/kept";

/** The presses for one hold that have not succeeded. The hub may have taken it with any of these reasons. */
type Attempt = { key: string; reasons: string[]; since: number };

/**
 * `run` gives a hold that is in force, or undefined. Trying again after a lost reply takes no second hold, even
 * from another dialog, after a reload or with another reason: releasing one would then leave the other.
 */
export function useTakeHold() {
  const [attempts = {}, keep] = useKept<Record<string, Attempt>>(`${useViewer().id}:holds`, "tab");
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });

  async function run(input: HoldInput) {
    if (state.busy) return undefined;
    const target = targetOf(input);
    const { [target]: earlier, ...others } = attempts;

    function send(attempt: Attempt) {
      keep({ ...others, [target]: attempt });
      return take(input, attempt);
    }
    setState({ busy: true });
    let { hold, error } = await send(attemptFor(input, earlier));
    // An earlier press took this hold, and it has ended since.
    if (hold?.releasedAt) ({ hold, error } = await send(attemptFor(input)));
    if (hold) keep(Object.keys(others).length > 0 ? others : undefined);
    setState({ busy: false, error });
    return hold;
  }
  return { ...state, run };
}

function targetOf({ scope, strength, workspace, agentId, session, expiresInSeconds }: HoldInput): string {
  return JSON.stringify([scope, strength, workspace, agentId, session?.trim(), expiresInSeconds]);
}

/** A hold that has used over a tenth of its time would end sooner than this press asks, so it does not count. */
function attemptFor({ reason, expiresInSeconds }: HoldInput, earlier?: Attempt): Attempt {
  const now = Date.now();
  if (!earlier || (now - earlier.since) / 1000 > (expiresInSeconds ?? Infinity) / 10)
    return { key: randomKey(), reasons: [reason], since: now };
  return { ...earlier, reasons: [...new Set([reason, ...earlier.reasons])] };
}

/** The first reason is the newest. If the hub refuses it because the key has a hold, another one finds that. */
async function take(input: HoldInput, { key, reasons }: Attempt) {
  let refusal: Error | undefined;
  for (const reason of reasons) {
    const given = { input: { ...input, reason, idempotencyKey: key } };
    const { data, error } = await outcomeOf(hub.mutate(HoldsTakeDocument, given, { repeatable: true }));
    if (data) return { hold: data.takeHold ?? undefined };
    refusal ??= error;
    if (codeOf(refusal) !== "conflict" || !codeOf(error)) return { error };
  }
  return { error: refusal };
}
