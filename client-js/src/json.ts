// JSON whose integers stay exact. One that a `number` would round is a `bigint`.
import { randomKey } from "./random.js";

export const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export function parseJson(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const marker = randomKey();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?[1-9]\d*$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${marker}${token}"` : token,
  );
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(marker) ? BigInt(value.slice(marker.length)) : value,
  );
}

/** JSON text that `stringifyJson` writes as it is. */
export class JsonText {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export function stringifyJson(value: unknown): string {
  const marker = randomKey();
  const texts: string[] = [];
  const marked = JSON.stringify(value, function (this: Record<string, unknown>, name, converted: unknown) {
    // Many programs give BigInt a `toJSON`, which has made a string of it by now.
    const given = this[name];
    if (given instanceof JsonText) return `${marker}${texts.push(given.text) - 1}`;
    const integer = [given, converted].find((each) => typeof each === "bigint");
    return integer === undefined ? converted : `${marker}${texts.push(String(integer)) - 1}`;
  });
  return marked.replace(new RegExp(`"${marker}(\\d+)"`, "g"), (_, index) => texts[index]!);
}
