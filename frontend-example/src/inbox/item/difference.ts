import { entriesOf, readJson, writeJson, type Json } from "./json";

export type Change = { path: string; before?: Json; after?: Json };

/** The innermost values that differ between two JSON texts. */
export function changesBetween(before: string | null, after: string): Change[] {
  return compare("", before ? readJson(before) : undefined, readJson(after));
}

function compare(path: string, before?: Json, after?: Json): Change[] {
  if (before?.kind === "object" && after?.kind === "object") {
    const [old, next] = [new Map(entriesOf(before)), new Map(entriesOf(after))];
    return [...new Set([...old.keys(), ...next.keys()])].flatMap((key) => {
      const name = /^[\w-]+$/.test(key) ? key : JSON.stringify(key);
      return compare(path ? `${path}.${name}` : name, old.get(key), next.get(key));
    });
  }
  if (before?.kind === "array" && after?.kind === "array" && before.entries.length === after.entries.length)
    return before.entries.flatMap(([key, old], index) =>
      compare(`${path}[${key}]`, old, after.entries[index]?.[1]),
    );
  return before && after && writeJson(before) === writeJson(after) ? [] : [{ path, before, after }];
}
