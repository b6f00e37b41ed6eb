// The options that describe an item, and the API's input that they make.
import type { RaiseInput } from "../generated.js";
import { randomKey } from "../random.js";
import { copied, shown } from "./arguments.js";
import { checkedMs, checkNames } from "./option-checks.js";

export type Terms = {
  /** Markdown. */
  body?: string;
  /** Who is asked. The default is the workspace's default role. */
  roles?: readonly string[];
  priority?: "LOW" | "NORMAL" | "HIGH" | "URGENT";
  /** JSON of your own. Those who are asked can read it. */
  metadata?: unknown;
  /** The item closes unanswered after this time, which is rounded up to a second. */
  expiresInMs?: number;
  /** Roles to add at times after the item is raised. A step with no roles is a reminder. */
  escalation?: readonly { afterMs: number; roles?: readonly string[] }[];
  /** A JSON Schema for edited arguments, or for a question's form. */
  schema?: object;
  /** A durable name for the call: the same one finds the same item after a restart. */
  key?: string;
  /** The conversation or run. */
  session?: string;
  /** The id or external id of the person it is for, who cannot answer. */
  requestedBy?: string;
};

export const TERMS = [
  "body",
  "roles",
  "priority",
  "metadata",
  "expiresInMs",
  "escalation",
  "schema",
  "key",
  "session",
  "requestedBy",
] as const;

/** A copy, so that every retry sends the same. A call without a key gets a random one, for its retries. */
export function inputOf(terms: Terms, rest: Partial<RaiseInput> & { title: string }): RaiseInput {
  const { body, roles, priority, metadata, expiresInMs, escalation, schema, key, session, requestedBy } =
    terms;
  const input = {
    body,
    roles,
    priority,
    metadata,
    schema,
    session,
    requestedBy,
    idempotencyKey: key ?? randomKey(),
    expiresInSeconds: expiresInMs === undefined ? undefined : seconds(expiresInMs, "expiresInMs"),
    escalation: escalation?.map(stepOf),
    ...rest,
  };
  const given = Object.entries(input).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name, shown(copied(value, name))])) as RaiseInput;
}

function stepOf(step: NonNullable<Terms["escalation"]>[number]) {
  checkNames(step, ["afterMs", "roles"]);
  return { afterSeconds: seconds(step.afterMs, "afterMs"), roles: step.roles ?? [] };
}

function seconds(ms: number, name: string): number {
  return Math.ceil(checkedMs(ms, name) / 1000);
}
