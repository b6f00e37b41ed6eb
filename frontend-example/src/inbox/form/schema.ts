import { entriesOf, member, textOf, writeJson, type Json } from "../item/json";

const MOST_HOPS = 8;

/** A value that can be chosen, as JSON text. */
export type Choice = { value: string; label: string };

/** Unwraps local references and nullable types. Only the hub validates a value, so a guess is safe. */
export function resolved(schema: Json | undefined, root: Json | undefined, hops = 0): Json | undefined {
  const branches = listed(schema, "anyOf", "oneOf", "allOf").filter((branch) => typeOf(branch) !== "null");
  const reference = textOf(member(schema, "$ref"));
  const inner = reference?.startsWith("#/")
    ? reference.split("/").slice(1).reduce(member, root)
    : branches.length === 1 && branches[0];
  if (!inner || hops >= MOST_HOPS) return schema;
  return { kind: "object", entries: [...entriesOf(schema), ...entriesOf(resolved(inner, root, hops + 1))] };
}

export function typeOf(schema: Json | undefined): string | undefined {
  const types = listed(schema, "type").filter((type) => textOf(type) !== "null");
  if (types.length === 1) return textOf(types[0]);
  return textOf(member(schema, "type")) ?? (member(schema, "properties") && "object");
}

export function choicesOf(schema: Json | undefined): Choice[] {
  const branches = listed(schema, "oneOf", "anyOf");
  if (branches.length > 0 && branches.every((branch) => member(branch, "const")))
    return branches.map((branch) => choice(member(branch, "const")!, textOf(member(branch, "title"))));
  return listed(schema, "enum").map((value) => choice(value));
}

function choice(value: Json, title?: string): Choice {
  return { value: writeJson(value), label: title || textOf(value) || writeJson(value) };
}

export function listed(schema: Json | undefined, ...keywords: string[]): Json[] {
  return keywords.flatMap((keyword) => entriesOf(member(schema, keyword)).map(([, value]) => value));
}
