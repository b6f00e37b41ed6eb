/** Telling from an argument's name and text what it is. A wrong guess changes only how it looks. */
import { textOf, type Json } from "../item/json";

export type Entry = [key: string, value: Json];

// Without letter case and underscores, so `old_string`, `oldString` and `OldString` are one.
const REPLACED_BY = new Map([
  ...["", "string", "str", "text", "content", "code", "source"].map(
    (end) => [`old${end}`, `new${end}`] as const,
  ),
  ["search", "replace"],
  ["targetcontent", "replacementcontent"],
]);
const COMMAND = /^(command|cmd|commandline|shellcommand)$/;
const CONTENT = /^(content|contents|filetext|filecontent|text|newstr|newsource|source|code|script)$/;
const PATH = /^(path|filepath|file|filename|targetfile)$/;
const SQL_NAME = /^(query|statement)$/;
const SQL =
  /^\s*(select|insert|update|delete|with|create|alter|drop|truncate|grant|revoke|merge|begin|explain)\s/i;
const PATCH = /^(diff --git |--- .*\n\+\+\+ |@@ |\*\*\* Begin Patch)/;

function plain(key: string): string {
  return key.toLowerCase().replaceAll(/[_-]/g, "");
}

function named(entries: Entry[], fits: (name: string) => boolean): Entry | undefined {
  return entries.find(([key, value]) => value.kind === "string" && fits(plain(key)));
}

/** An object's old text and the new one that replaces it, if it has them. */
export function replacementIn(entries: Entry[]): { old: Entry; next: Entry } | undefined {
  const old = named(entries, (name) => REPLACED_BY.has(name));
  const next = old && named(entries, (name) => name === REPLACED_BY.get(plain(old[0])));
  return next && { old, next };
}

/** The extension of the file that an object names, or "" if it has none. */
export function fileTypeIn(entries: Entry[]): string | undefined {
  const path = textOf(named(entries, (name) => PATH.test(name))?.[1]);
  return path && (/\.(\w{1,10})$/.exec(path)?.[1]?.toLowerCase() ?? "");
}

/** The language of a text that is code, or "" if that is unknown. Undefined for a plain value. */
export function languageOf(key: string, text: string, fileType: string | undefined): string | undefined {
  const name = plain(key);
  if (!text.trim()) return undefined;
  if (COMMAND.test(name)) return "bash";
  if (name === "sql" || (SQL_NAME.test(name) && SQL.test(text))) return "sql";
  // A file's content is all added, even if it is a patch.
  if (CONTENT.test(name) && fileType !== undefined) return fileType === "patch" ? "" : fileType;
  if (PATCH.test(text)) return "patch";
  return text.includes("\n") ? "" : undefined;
}
