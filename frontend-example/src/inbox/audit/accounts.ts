import type { AuditEventFragment } from "../api/generated";

export type People = AuditEventFragment["people"];

/** What tells someone in the audit trail from a namesake: their address, or else their external id. */
export function accountOf(actor: { id: string } | null | undefined, people: People): string | undefined {
  const person = people.find(({ id }) => id === actor?.id);
  return person?.email ?? person?.externalId ?? undefined;
}
