/** Reading a JSON Schema for what it allows. Only the hub validates a value, so a guess is safe. */
import { entriesOf, member, textOf, writeJson, type Json } from "../item/json";

// Unions within unions multiply. A schema that takes more work than this counts as allowing anything.
const MOST_WORK = 20_000;

/** Schemas that all apply to one value, the nearest first. */
export type Parts = Json[];

/** Each way to satisfy all of `schemas`, with references followed and a branch taken of each union. */
export function alternativesOf(schemas: Parts, root: Json | undefined): Parts[] {
  const found: Parts[] = [];
  const open = [{ parts: [] as Parts, pending: schemas.map((schema) => [schema]) }];

  for (let work = 0; open.length > 0;) {
    const { parts, pending } = open.pop()!;
    const [branches, ...rest] = pending;
    work += (branches?.length ?? 0) * (parts.length + pending.length);
    if (work > MOST_WORK) return [[]];
    if (!branches) found.push(parts);
    for (const branch of (branches ?? []).filter(allowsSomething).toReversed())
      open.push(
        parts.includes(branch)
          ? { parts, pending: rest }
          : { parts: [...parts, branch], pending: [...demandsOf(branch, root), ...rest] },
      );
  }
  return found;
}

/** The further schemas that a value must fit: one of each list. */
function demandsOf(schema: Json, root: Json | undefined): Json[][] {
  const target = referenced(textOf(member(schema, "$ref")), root);
  const all = [...(target ? [target] : []), ...listed([schema], "allOf")];
  const unions = [listed([schema], "anyOf"), listed([schema], "oneOf")];
  return [...all.map((each) => [each]), ...unions.filter((union) => union.length > 0)];
}

function referenced(reference: string | undefined, root: Json | undefined): Json | undefined {
  if (reference !== "#" && !reference?.startsWith("#/")) return undefined;
  const steps = reference.split("/").slice(1);
  try {
    return steps
      .map((step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~"))
      .reduce(member, root);
  } catch {
    return undefined;
  }
}

/** zod writes a value that cannot occur as `{"not": {}}`. */
export function allowsSomething(schema: Json): boolean {
  const not = member(schema, "not");
  return textOf(schema) !== "false" && !(not && writeJson(not) === "{}");
}

/** Whether every part that names types names this one. */
export function allowsType(parts: Parts, type: string): boolean {
  return keyword(parts, "type").every((types) =>
    [types, ...valuesOf(types)]
      .map(textOf)
      .some((named) => named === type || (named === "number" && type === "integer")),
  );
}

export function typeOf(value: Json): string {
  if (value.kind !== "literal") return value.kind;
  if (value.text === "null") return "null";
  if (value.text === "true" || value.text === "false") return "boolean";
  return /^-?\d+$/.test(value.text) ? "integer" : "number";
}

/** The keyword's value in each part that has it. */
export function keyword(parts: Parts, name: string): Json[] {
  return parts.flatMap((part) => member(part, name) ?? []);
}

export function firstText(parts: Parts, name: string): string | undefined {
  return textOf(keyword(parts, name)[0]);
}

/** The entries of a keyword that holds a list, from all the parts. */
export function listed(parts: Parts, name: string): Json[] {
  return keyword(parts, name).flatMap(valuesOf);
}

export function valuesOf(json: Json | undefined): Json[] {
  return entriesOf(json).map(([, value]) => value);
}
