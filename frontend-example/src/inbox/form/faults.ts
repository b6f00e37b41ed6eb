/** The hub's objections to a form, beside their fields and in words about what is on screen. */
import { entriesOf, member, readJson, writeJson, type Json } from "../item/json";
import { counted } from "../ui/parts";
import type { FieldId, Written } from "./writing";

export type HubFault = { path: (string | number)[]; keyword?: string; expected?: string | null };

/** A form that the hub refused, as it was sent. */
export type Refused = { text: string; faults: HubFault[] };

const LONGEST_SHOWN_PATTERN = 60;

const FORMAT_NAMES: Record<string, string> = {
  date: "a date, such as 2031-05-24",
  "date-time": "a date and time with an offset, such as 2031-05-24T14:30:00Z",
  time: "a time with an offset, such as 14:30:00Z",
  duration: "a length of time, such as PT1H30M",
  email: "an e-mail address, such as ada@example.com",
  uri: "a whole link, such as https://example.com",
  uuid: "a UUID, such as 123e4567-e89b-42d3-a456-426614174000",
  hostname: "a host name, such as example.com",
  ipv4: "an IPv4 address, such as 192.0.2.1",
  ipv6: "an IPv6 address, such as 2001:db8::1",
};

const entries = (count: string) => `${count} ${count === "1" ? "entry" : "entries"}`;
const unexpected = (names: string) => `Remove what does not belong here: ${names}.`;

const WORDS: Record<string, (expected: string) => string> = {
  required: () => "Fill this in.",
  type: () => "This kind of value is not allowed here.",
  enum: () => "This is not one of the choices.",
  const: (value) => `This has to be ${value}.`,
  minimum: (limit) => `Write ${limit} or more.`,
  maximum: (limit) => `Write ${limit} or less.`,
  exclusiveMinimum: (limit) => `Write more than ${limit}.`,
  exclusiveMaximum: (limit) => `Write less than ${limit}.`,
  multipleOf: (step) => `Write a multiple of ${step}.`,
  minLength: (count) => `Write at least ${counted(Number(count), "character")}.`,
  maxLength: (count) => `Write at most ${counted(Number(count), "character")}.`,
  minItems: (count) => `This needs at least ${entries(count)}.`,
  maxItems: (count) => `This takes at most ${entries(count)}.`,
  minProperties: (count) => `This needs at least ${entries(count)}.`,
  maxProperties: (count) => `This takes at most ${entries(count)}.`,
  uniqueItems: () => "Two entries are the same. Change or remove one.",
  contains: () => "This lacks an entry that it needs.",
  additionalProperties: unexpected,
  unevaluatedProperties: unexpected,
  propertyNames: (name) => `The name ${name} is not allowed here.`,
  format: (name) => `Write ${FORMAT_NAMES[name] ?? `this in the format “${name}”`}.`,
  pattern: (pattern) =>
    pattern.length > LONGEST_SHOWN_PATTERN
      ? "This is not written as the agent expects, or is out of range."
      : `Write this to match the pattern ${pattern}`,
};

/**
 * A fault is shown at the innermost field that it is about, until the value there is another. The hub finds a field
 * missing only when others make it necessary, so that fault also goes when a field that had no fault changes.
 */
export function unmended({ text, faults }: Refused, { value, fields }: Written): Map<FieldId, string> {
  const sent = readJson(text);
  const faulty = new Set(faults.map(({ path }) => JSON.stringify(path.map(String))));
  const faultless = (json: Json | undefined, group: string[]) =>
    entriesOf(group.reduce(member, json))
      .filter(([name]) => !faulty.has(JSON.stringify([...group, name])))
      .map(([name, inner]) => name + writeJson(inner))
      .join();

  const found = new Map<FieldId, string>();
  for (const { path: steps, keyword = "", expected } of faults) {
    const path = steps.map(String);
    if (textAt(sent, path) !== textAt(value, path)) continue;
    const group = path.slice(0, -1);
    if (keyword === "required" && faultless(sent, group) !== faultless(value, group)) continue;
    let depth = path.length;
    while (!fields.has(JSON.stringify(path.slice(0, depth)))) depth--;
    const id = fields.get(JSON.stringify(path.slice(0, depth)))!;
    const words = WORDS[keyword]?.(expected ?? "") ?? "The agent does not accept this value.";
    const message = depth < path.length ? `${path.slice(depth).join(" › ")}: ${words}` : words;
    const earlier = found.get(id);
    if (!earlier?.includes(message)) found.set(id, earlier ? `${earlier} ${message}` : message);
  }
  return found;
}

function textAt(json: Json | undefined, path: string[]): string | undefined {
  const value = path.reduce(member, json);
  return value && writeJson(value);
}
