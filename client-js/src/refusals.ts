import * as errors from "./errors.js";

const BY_CODE = new Map([
  ["unauthenticated", errors.Unauthenticated],
  ["forbidden", errors.Forbidden],
  ["not_found", errors.NotFound],
  ["invalid_input", errors.InvalidInput],
  ["conflict", errors.Conflict],
  ["already_answered", errors.AlreadyAnswered],
  ["already_redeemed", errors.AlreadyRedeemed],
  ["suspended", errors.Suspended],
  ["stopped", errors.Stopped],
  ["rate_limited", errors.RateLimited],
  ["too_many_requests", errors.TooManyRequests],
  ["too_large", errors.TooLarge],
  ["unavailable", errors.Unavailable],
  ["internal", errors.Internal],
]);

/** The first of a GraphQL result's `errors`, if the hub wrote them. */
export function refusalIn(sent: unknown): errors.Refusal | undefined {
  const { message, extensions } = (Array.isArray(sent) && sent[0]) || {};
  if (typeof extensions?.code !== "string") return undefined;
  return new (BY_CODE.get(extensions.code) ?? errors.Refusal)(String(message), extensions);
}
