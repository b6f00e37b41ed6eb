// What a model is told about a call that did not run, or that ran with an edit.
import { AlreadyRedeemed, HubError, TooLarge } from "../errors.js";
import { BadArguments, Denied, NotApproved, Revoked } from "../agents/errors.js";
import { isObject, member, same, type Json } from "../agents/exact.js";
import { stringifyJson } from "../json.js";

/** These end one call, and the model can go on without it. */
export function isForTheModel(error: unknown): error is HubError {
  return [NotApproved, AlreadyRedeemed, BadArguments, TooLarge].some((kind) => error instanceof kind);
}

/** A cap, a stop or a hub that cannot be reached would meet the model's next call too. */
export function endsTheRun(error: unknown): error is HubError {
  return error instanceof HubError && !isForTheModel(error);
}

export function refusalText(error: HubError): string {
  if (error instanceof AlreadyRedeemed)
    return "This call was started before, and was not run again. Check its effect before repeating it.";
  const fullStop = /[\p{L}\p{N}]$/u.test(error.message) ? "." : "";
  return `The tool did not run. ${error.message}${fullStop} ${advice(error)}`;
}

/** The policy's own reason may invite another call, which the last sentence must not then forbid. */
function advice(error: HubError): string {
  const otherwise = "Otherwise do not repeat the call unless a person asks for it.";
  if (!(error instanceof NotApproved) || (error instanceof Denied && error.item.automatic))
    return `If that names a mistake in the arguments, correct it and call again. ${otherwise}`;
  if (error instanceof Revoked && error.item.revokedByPolicy)
    return `If that says to ask again, call again. ${otherwise}`;
  return "Do not repeat the call unless a person asks for it.";
}

export function editNote({ by, text }: { by: string; text: string | null }, asked: Json, ran: Json): string {
  const list = changes(asked, ran, "").join("; ");
  const note = `${by} edited the arguments before approving, and the tool ran with the edit: ${list}.`;
  return text ? `${note} They said: ${text}` : note;
}

function changes(old: Json | undefined, edit: Json | undefined, path: string): string[] {
  if (isObject(old) && isObject(edit)) {
    return Object.keys({ ...old, ...edit }).flatMap((name) =>
      changes(member(old, name), member(edit, name), path ? `${path}.${name}` : name),
    );
  }
  if (same(old, edit)) return [];
  if (edit === undefined) return [`${path} was removed`];
  if (old === undefined) return [`${path} was added as ${stringifyJson(edit)}`];
  return [`${path} changed from ${stringifyJson(old)} to ${stringifyJson(edit)}`];
}
