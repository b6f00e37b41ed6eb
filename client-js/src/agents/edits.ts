// From a person's edit to the values that run. One that cannot run exactly as approved is refused.
import { parseJson } from "../json.js";
import { among, HIDDEN, shown, type Arguments, type Value, type Values } from "./arguments.js";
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
  return revived(visible, edit, "arguments") as Values;
}

/** JSON has one kind of number and no date, so those take the type of the value that they replace. */
function revived(old: Value | undefined, edit: Json, path: string): Value {
  if (old !== undefined && same(shown(old), edit)) return old;
  if (Array.isArray(edit)) {
    const olds = Array.isArray(old) ? old : [];
    return edit.map((each, index) =>
      revived(olds[Math.min(index, olds.length - 1)], each, `${path}[${index}]`),
    );
  }
  if (isObject(edit)) {
    const olds = isObject(old) ? old : {};
    return mapValues(edit, (each, name) => revived(member<Value>(olds, name), each, `${path}.${name}`));
  }
  if (old instanceof Date && typeof edit === "string") return dateOf(edit, path);
  if (!isNumeric(old) || !isNumeric(edit)) return edit;
  const number = typeof old === "number" ? Number(edit) : integerOf(edit);
  if (same(number, edit)) return number;
  throw new BadArguments(`${path} is a ${typeof old}, which cannot hold ${edit} exactly.`);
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
