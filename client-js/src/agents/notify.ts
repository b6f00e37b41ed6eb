import { NotifyDocument } from "../generated.js";
import { checkNames } from "./option-checks.js";
import { send } from "./retries.js";
import { CALL_OPTIONS, callerOf, type CallOptions } from "./settings.js";
import { inputOf, type Terms } from "./terms.js";

export type NotifyOptions = Pick<Terms, "body" | "roles" | "key"> & CallOptions;

/** Tells people something that needs no answer. */
export async function notify(title: string, options: NotifyOptions = {}): Promise<void> {
  checkNames(options, ["body", "roles", "key", ...CALL_OPTIONS]);
  const { body, roles, idempotencyKey } = inputOf(options, { title });
  await send(callerOf(options), NotifyDocument, { title, body, roles, key: idempotencyKey! });
}
