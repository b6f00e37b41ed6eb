// A call's arguments: a private copy that runs, and the JSON of that copy that a person is shown.
import { BadArguments } from "./errors.js";
import { mapValues, type Json, type JsonObject } from "./exact.js";
import { HALF_A_PAIR } from "./text.js";

export const HIDDEN = "(hidden)";
const MAX_DEPTH = 64; // The hub's limit.

/** What can be shown exactly. */
export type Value = null | boolean | number | bigint | string | Date | Value[] | Values;
export type Values = { [name: string]: Value };

export type Arguments = {
  /** A deep copy, which nothing else can change during the wait. A hidden value is `HIDDEN` here. */
  visible: Values;
  /** The hidden values themselves. */
  secrets: Record<string, unknown>;
  hide: readonly string[];
};

export function captured(given: unknown, hide: readonly string[] = []): Arguments {
  if (!Array.isArray(hide)) throw new TypeError('hide must be a list of names, as in ["apiKey"].');
  if (!isPlain(given)) throw new BadArguments("Give the arguments by name, in one plain object.");
  const entries = definedEntries(given);
  const masked = entries.map(([name, value]) => [name, among(name, hide) ? HIDDEN : value]);
  return {
    visible: copied(Object.fromEntries(masked), "arguments") as Values,
    secrets: Object.fromEntries(entries.filter(([name]) => among(name, hide))),
    hide: [...hide],
  };
}

/** Ignores letter case, dashes and underscores: `apiKey` matches `api_key` and `API-Key`. */
export function among(name: string, names: readonly string[]): boolean {
  return names.some((each) => normalized(each) === normalized(name));
}

function normalized(name: string): string {
  return name.replace(/[-_\s]/g, "").toLowerCase();
}

/** A value that has no exact form is refused, or a person would approve one thing and another would run. */
export function copied(value: unknown, path: string, depth = 0): Value {
  switch (typeof value) {
    case "boolean":
    case "bigint":
      return value;
    case "string":
      if (value.search(HALF_A_PAIR) < 0) return value;
      throw new BadArguments("An argument holds half of a surrogate pair. Send valid Unicode.");
    case "number":
      if (Number.isFinite(value)) return value + 0; // JSON shows -0 as 0.
      throw new BadArguments(`${path} is ${value}, which JSON cannot hold. Pass it as text.`);
  }
  if (value === null) return null;
  if (value instanceof Date && value.constructor === Date && !Number.isNaN(+value)) return new Date(value);
  if (!Array.isArray(value) && !isPlain(value))
    throw new BadArguments(`${path} is ${kindOf(value)}, which has no JSON form. Convert it, or hide it.`);
  if (depth >= MAX_DEPTH)
    throw new BadArguments(
      `${path.slice(0, 80)} is nested over ${MAX_DEPTH} levels deep, or contains itself. Flatten it.`,
    );
  if (Array.isArray(value))
    return Array.from(value, (each, index) => copied(each, `${path}[${index}]`, depth + 1));
  return Object.fromEntries(
    definedEntries(value).map(([name, each]) => [
      copied(name, path),
      copied(each, `${path}.${name}`, depth + 1),
    ]),
  );
}

export function shown(value: Values): JsonObject;
export function shown(value: Value): Json;
export function shown(value: Value): Json {
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return value.map((each) => shown(each));
  return typeof value === "object" && value ? mapValues(value, (each) => shown(each)) : value;
}

/** A property that is undefined is neither shown nor passed on. */
function definedEntries(object: object): [string, unknown][] {
  return Object.entries(object).filter(([, value]) => value !== undefined);
}

/** Test runners have an `Object` of their own, so the prototype is not compared with this module's. */
function isPlain(value: unknown): value is object {
  if (Object.prototype.toString.call(value) !== "[object Object]") return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function kindOf(value: unknown): string {
  if (value === undefined) return "undefined";
  if (value instanceof Date && Number.isNaN(+value)) return "an invalid Date";
  return typeof value === "object" ? `an instance of ${value?.constructor?.name}` : `a ${typeof value}`;
}
