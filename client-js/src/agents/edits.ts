// From a person's edit to the values that run. One that cannot run exactly as approved is refused.
import { parseJson, stringifyJson } from "../json.js";
import { among, copied, HIDDEN, shown, type Arguments, type Value, type Values } from "./arguments.js";
import { BadArguments } from "./errors.js";
import { isNumeric, isObject, mapValues, member, roundedNumberIn, same, type Json } from "./exact.js";

const MOMENT = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d:\d\d(\.\d{1,3}0*)?(Z|[-+]\d\d:\d\d)$/i;

/** The visible values after the edit, which is JSON text. */
export function edited({ visible, secrets, hide }: Arguments, text: string): Values {
  const rounded = roundedNumberIn(text);
  if (rounded) throw new BadArguments(`JavaScript would round the number ${rounded.slice(0, 80)}.`);
  const edit = parseJson(text);
  if (!isObject(edit)) throw new BadArguments("The edited arguments have no names.");
  for (const name of Object.keys({ ...secrets, ...edit }).filter((each) => among(each, hide))) {
    if (!Object.hasOwn(secrets, name) || member(edit, name) !== HIDDEN)
      throw new BadArguments(`${name} is hidden, so it cannot be edited.`);
  }
  return revived(visible, edit, "arguments", examplesIn(visible, "arguments")) as Values;
}

/** JSON has one kind of number and no date, so those take the type of the value that they replace. */
function revived(old: Value | undefined, edit: Json, path: string, examples: Examples): Value {
  if (isUnchanged(old, edit)) return copied(old, path); // An element may now stand twice.
  if (Array.isArray(edit)) {
    const olds = Array.isArray(old) ? old : [];
    // Removing or adding an element moves the others.
    const byText = new Map(olds.map((each) => [stringifyJson(shown(each)), each]));
    return edit.map((each, index) => {
      const here = olds[Math.min(index, olds.length - 1)];
      const before = isUnchanged(here, each) ? here : (byText.get(stringifyJson(each)) ?? here);
      return revived(before, each, `${path}[${index}]`, examples);
    });
  }
  if (isObject(edit)) {
    const olds = isObject(old) ? old : {};
    return mapValues(edit, (each, name) =>
      revived(member<Value>(olds, name), each, `${path}.${name}`, examples),
    );
  }
  const like = jsonType(old) === jsonType(edit) ? old : examples.get(exampleKey(path, edit));
  if (like instanceof Date && typeof edit === "string") return dateOf(edit, path);
  if (!isNumeric(like) || !isNumeric(edit)) return edit;
  const number = typeof like === "number" ? Number(edit) : integerOf(edit);
  if (same(number, edit) && (typeof edit === "number" || integerOf(number) === edit)) return number;
  throw new BadArguments(`${path} is a ${typeof like}, which cannot hold ${edit} exactly.`);
}

function isUnchanged(old: Value | undefined, edit: Json): boolean {
  return old !== undefined && same(shown(old), edit);
}

/** For a value that replaces a null or nothing: what the array's other elements have in its place. */
type Examples = Map<string, Value>;

function examplesIn(value: Value, path: string, found: Examples = new Map()): Examples {
  if (Array.isArray(value)) for (const each of value) examplesIn(each, `${path}[0]`, found);
  else if (value instanceof Date || !isObject(value)) found.set(exampleKey(path, value), value);
  else for (const [name, each] of Object.entries(value)) examplesIn(each, `${path}.${name}`, found);
  return found;
}

function exampleKey(path: string, value: Value): string {
  return `${jsonType(value)} ${path.replace(/\[\d+\]/g, "[]")}`;
}

function jsonType(value: Value | undefined): string {
  return value instanceof Date ? "string" : isNumeric(value) ? "number" : typeof value;
}

function integerOf(number: number | bigint): bigint {
  return typeof number === "bigint" ? number : BigInt(Math.trunc(number));
}

/** `Date` drops what is finer than a millisecond, and reads 30 February as a day in March. */
function dateOf(text: string, path: string): Date {
  const day = MOMENT.exec(text)?.[1];
  const date = new Date(text.toUpperCase());
  if (day && !Number.isNaN(+date) && new Date(day).toISOString().startsWith(day)) return date;
  throw new BadArguments(`${path} is a Date. Write it as in 2030-01-31T09:00:00Z.`);
}
