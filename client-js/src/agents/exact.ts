// Comparing JSON values as the hub does, digit for digit.
import { parseJson, STRING_OR_NUMBER } from "../json.js";

export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [name: string]: Json };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isNumeric(value: unknown): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

/** Not an inherited one, since a name may be `constructor` or `__proto__`. */
export function member<Value>(object: Record<string, Value>, name: string): Value | undefined {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

export function mapValues<From, To>(
  object: Record<string, From>,
  convert: (value: From, name: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, convert(value, name)]));
}

/** The order of keys is free, and `1n` is `1`. */
export function same(one: Json | undefined, other: Json | undefined): boolean {
  if (isNumeric(one) && isNumeric(other)) return normalized(one) === normalized(other);
  if (Array.isArray(one) && Array.isArray(other))
    return one.length === other.length && one.every((each, index) => same(each, other[index]));
  if (isObject(one) && isObject(other))
    return Object.keys({ ...one, ...other }).every((name) => same(member(one, name), member(other, name)));
  return one === other;
}

/** The first number in a JSON text that `parseJson` would round. */
export function roundedNumberIn(text: string): string | undefined {
  return text
    .match(STRING_OR_NUMBER)
    ?.find(
      (token) => token[0] !== '"' && normalized(token) !== normalized(parseJson(token) as number | bigint),
    );
}

/** The same text for equal numbers, however they are written. */
function normalized(number: number | bigint | string): string {
  const parts = /^(-?)(\d+)(?:\.(\d+))?(?:e([-+]?\d+))?$/i.exec(String(number));
  if (!parts) return String(number);
  const [, sign, whole, fraction = "", exponent = "0"] = parts;
  const digits = (whole + fraction).replace(/^0+/, "");
  const significant = digits.replace(/(?<!0)0+$/, "");
  const power = Number(exponent) - fraction.length + digits.length - significant.length;
  return significant ? `${sign}${significant}e${power}` : "0";
}
