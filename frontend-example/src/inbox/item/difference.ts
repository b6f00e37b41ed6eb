import { entriesOf, entryTexts, readJson, writeJson, type Json } from "./json";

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
  if (before?.kind === "array" && after?.kind === "array" && keepPlaces(before, after))
    return before.entries.flatMap(([key, old], index) =>
      compare(`${path}[${key}]`, old, after.entries[index]?.[1]),
    );
  return before && after && writeJson(before) === writeJson(after) ? [] : [{ path, before, after }];
}

/** Whether no entry was added, removed or moved. Otherwise every entry after it would count as changed. */
function keepPlaces(before: Json, after: Json): boolean {
  const [old, next] = [entryTexts(before), entryTexts(after)];
  if (old.length !== next.length) return false;
  const gone = new Set(old.filter((text, index) => text !== next[index]));
  return !next.some((text, index) => text !== old[index] && gone.has(text));
}
