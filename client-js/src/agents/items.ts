// An item as its agent reads it, and the error for each way in which it can end.
import type { AgentItemFragment } from "../generated.js";
import { Abandoned, Denied, Dismissed, Expired, NotApproved, Revoked, TimedOut } from "./errors.js";

export type Item = AgentItemFragment;

export type RaisedItem = {
  id: string;
  /** Where a person answers it. */
  url: string;
  title: string;
  session: string;
  /** The rule of the workspace's policy that decided the call, or set its terms. */
  rule: { name: string; effect: "ALLOW" | "ASK" | "DENY"; policyVersion: number | null } | null;
  /** Whether a rule or a standing approval answered, so that no person saw this call. */
  automatic: boolean;
  /** When its approval was to be spent, the policy no longer permitted the call. */
  revokedByPolicy: boolean;
};

export function summaryOf({ id, url, title, session, rule, answer, revokedBy }: Item): RaisedItem {
  const automatic = answer?.automatic ?? false;
  return { id, url, title, session, rule, automatic, revokedByPolicy: revokedBy?.kind === "HUB" };
}

export function hasEnded(item: Item): boolean {
  return Boolean(item.answer || item.abandonedAt);
}

/** The answer if it has this outcome. Any other is an error, unknown ones too. */
export function requireAnswer(item: Item, outcome: "APPROVED" | "REPLIED"): NonNullable<Item["answer"]> {
  const { answer, revokedBy, rule } = item;
  const summary = summaryOf(item);
  if (item.abandonedAt) {
    const what =
      "The request was abandoned by its agent, and can no longer be answered. A new key asks again";
    throw new Abandoned(what, summary, "its agent", null);
  }
  if (!answer) throw new TimedOut(`Nobody has answered yet. The request waits at ${item.url}`, summary);
  if (revokedBy) {
    const what = `${revokedBy.name} took back the approval of the request`;
    throw new Revoked(what, summary, revokedBy.name, item.revokeText);
  }
  if (answer.outcome === outcome) return answer;

  const by = answer.by.name;
  const facts = [summary, by, answer.text] as const;
  switch (answer.outcome) {
    case "DENIED":
      if (!answer.automatic) throw new Denied(`${by} denied the request`, ...facts);
      throw new Denied(
        `The request was denied by ${rule ? `the rule "${rule.name}"` : "the policy"}`,
        ...facts,
      );
    case "DISMISSED":
      throw new Dismissed(`${by} dismissed the request`, ...facts);
    case "EXPIRED":
      throw new Expired(`${by} got no answer in time, and closed the request`, ...facts);
    default:
      throw new NotApproved(`${by} did not approve the request`, ...facts);
  }
}
