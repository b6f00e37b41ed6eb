/** Values that are typed: how each kind is read from what a person writes. */
import { entriesOf, readJson, textOf, type Json } from "../item/json";
import { readDate, readDuration, readMoment, readTime, withFraction, withoutSeconds } from "./times";

export type Format = {
  label: string;
  /** What to write, for a format that is not obvious. */
  hint?: string;
  /** What to say when `read` gives nothing, if not the hint. */
  advice?: string;
  /** The browser's picker for it. */
  picker?: "date" | "time" | "datetime-local";
  keyboard?: "email" | "url";
  read: (text: string) => Json | undefined;
};

const NUMBER = /^(?:\+|(-))?(?=\.?\d)0*(\d*)(?:\.|(\.\d+))?(e[+-]?\d+)?$/i;
const DOUBLE_DIGITS = 15;
const NUMBER_ADVICE = "Write a number, such as 1200 or 12.5, with no commas.";

const string = (text: string | undefined): Json | undefined =>
  text === undefined ? undefined : { kind: "string", text };
const literal = (text: string | undefined): Json | undefined =>
  text === undefined ? undefined : { kind: "literal", text };
const trimmed = (text: string) => string(text.trim() || undefined);

/** With the digits and signs of other scripts as plain ones. */
function plain(text: string): string {
  return text
    .normalize("NFKC")
    .trim()
    .replaceAll("−", "-")
    .replace("\u066b", ".")
    .replaceAll(/[\u0660-\u0669\u06f0-\u06f9]/g, (digit) => String(digit.charCodeAt(0) % 16));
}

/** As JSON writes it, with every digit that was typed. */
function readNumber(text: string): string | undefined {
  const match = NUMBER.exec(plain(text));
  if (!match) return undefined;
  const [, sign = "", whole, fraction = "", exponent = ""] = match;
  return sign + (whole || "0") + fraction + exponent;
}

function readAnyJson(text: string): Json | undefined {
  try {
    JSON.parse(text); // Only for its syntax error: `readJson` does not validate.
    const json = readJson(text);
    return repeatsAName(json) ? undefined : json;
  } catch {
    return undefined;
  }
}

function repeatsAName(json: Json): boolean {
  const entries = entriesOf(json);
  return new Map(entries).size < entries.length || entries.some(([, value]) => repeatsAName(value));
}

export const FORMATS = {
  text: { label: "Text", read: string },
  // Beside each other format of a string, for a valid value that it would not read.
  verbatim: { label: "Text as typed", read: string },
  integer: {
    label: "Whole number",
    advice: "Write a whole number, such as 1200, with no commas.",
    read: (text) => literal(readNumber(text)?.match(/^-?\d+$/)?.[0]),
  },
  number: { label: "Number", advice: NUMBER_ADVICE, read: (text) => literal(readNumber(text)) },
  // Where text is allowed too, as for Python's Decimal. Most programs round a number with more digits.
  decimal: {
    label: "Number",
    advice: NUMBER_ADVICE,
    read(text) {
      const number = readNumber(text);
      const digits = number?.replace(/e.*/i, "").replaceAll(/\D/g, "").replace(/^0+/, "") ?? "";
      return digits.length > DOUBLE_DIGITS ? string(number) : literal(number);
    },
  },
  decimalText: { label: "Number as text", advice: NUMBER_ADVICE, read: (text) => string(readNumber(text)) },
  date: {
    label: "Date",
    hint: "Write a date, such as 2031-05-24.",
    picker: "date",
    read: (text) => string(readDate(plain(text))),
  },
  "date-time": {
    label: "Date and time",
    hint: "Write a date and your local time, such as 2031-05-24 14:30.",
    picker: "datetime-local",
    read: (text) => string(readMoment(plain(text), "zoned")),
  },
  localDateTime: {
    label: "Date and time",
    hint: "Write a date and a time, such as 2031-05-24 14:30.",
    picker: "datetime-local",
    read: (text) => string(readMoment(plain(text), "as typed")),
  },
  time: {
    label: "Time",
    hint: "Write your local time, such as 14:30.",
    picker: "time",
    read: (text) => string(readTime(plain(text), "zoned")),
  },
  localTime: {
    label: "Time",
    hint: "Write a time, such as 14:30.",
    picker: "time",
    read: (text) => string(readTime(plain(text), "as typed")),
  },
  duration: {
    label: "Duration",
    hint: "Write a length of time, such as 1h 30m or 2 days.",
    read: (text) => string(readDuration(plain(text))),
  },
  email: { label: "E-mail address", advice: "Write an e-mail address.", keyboard: "email", read: trimmed },
  uri: { label: "Link", advice: "Write a link.", keyboard: "url", read: trimmed },
  uuid: { label: "UUID", advice: "Write a UUID.", read: trimmed },
  json: {
    label: "JSON",
    advice: "This is not valid JSON, or it has a name twice in one object.",
    read: readAnyJson,
  },
} satisfies Record<string, Format>;

const NAMED = ["date", "date-time", "time", "duration", "email", "uri", "uuid"] as const;

// The hours and minutes in a pattern that has lost its `?:`.
const CLOCK = String.raw`([01]\d|2[0-3]):[0-5]\d`;

/**
 * The format of a string's schema, if it has one that is more than text.
 * JSON Schema has no format for a time without an offset or of a fixed precision, so zod and our clients write a
 * pattern. It is recognised by its text. Running an agent's pattern could freeze the page.
 */
export function formatOf(name: string | undefined, pattern = ""): Format | undefined {
  const known = NAMED.find((each) => each === name);
  const named = known && FORMATS[known];
  const [before = "", after] = pattern.replaceAll("(?:", "(").split(CLOCK);
  if (after === undefined) return named;

  const dated = before.includes("-02-29");
  const clock = dated ? FORMATS.localDateTime : before === "^" ? FORMATS.localTime : undefined;
  const format = named ?? (dated && after === "(Z))$" ? FORMATS["date-time"] : clock);
  if (!format) return undefined;
  if (after === "$" || after === "(Z))$") return rewriting(format, withoutSeconds);
  const digits = /^:\[0-5]\\d\\\.\\d\{(\d)}/.exec(after)?.[1];
  if (digits) return rewriting(format, (time) => withFraction(time, Number(digits)));
  return named ?? (/^\(?:\[0-5]\\d/.test(after) ? format : undefined);
}

function rewriting(format: Format, rewrite: (text: string) => string): Format {
  function read(text: string) {
    const value = textOf(format.read(text));
    return string(value && rewrite(value));
  }
  return { ...format, read };
}
