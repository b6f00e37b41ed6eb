/** What a form holds while it is filled in, and what it starts with. */
import { entriesOf, entryTexts, member, textOf, writeJson, type Json } from "../item/json";
import { FORMATS } from "./formats";
import {
  AS_JSON,
  FALLBACKS,
  hasFormat,
  isContainer,
  KEPT,
  shapeOf,
  type Group,
  type Rule,
  type Shape,
} from "./rules";
import { typeOf, valuesOf } from "./schema";

// Chromium takes ten seconds to lay out 2 MB in a text field.
export const MOST_EDITED_CHARACTERS = 300_000;
// What lies past these limits starts as JSON text or, if it has no value yet, closed.
const MOST_FIELDS = 2_000;
const MOST_LEVELS = 8;
const MOST_BLANK_ROWS = 20;

/** What stands in for a value while its control is empty. */
export type Instead = "unset" | "null" | "empty";

/**
 * One field. This is rjsf's form data and the stored draft, so it holds only text, under keys of our own:
 * numbers stay exact, and no name from an agent becomes a key of a JavaScript object.
 */
export type Entry = {
  /** The id of the shape whose control is shown. */
  shape?: string;
  instead?: Instead;
  /** What emptying the control means. Unset, unless this says otherwise. */
  emptied?: Instead;
  /** By shape, so that trying another shape loses nothing. */
  contents: Record<string, Content>;
  /** In a row that the person added to a group. */
  name?: string;
  /** New at each change. rjsf redraws a list only if its hash changes, and "Aa" has the hash of "BB". */
  revision?: string;
};

export type Content = {
  /** What is typed, or the JSON text of what is chosen. */
  text?: string;
  picked?: string[];
  /** A group's names in order. The entry of each is in `fields`, under the `fieldKey` of its place. */
  names?: string[];
  fields?: Record<string, Entry>;
  rows?: Entry[];
  /** Where in the call's arguments a value is that is too long to edit. */
  path?: string[];
};

export const fieldKey = (index: number) => `f${index}`;

export function contentOf(entry: Entry): Content {
  return entry.contents[entry.shape ?? ""] ?? {};
}

export function withContent(entry: Entry, shape: Shape, content: Content): Entry {
  return {
    ...entry,
    shape: shape.id,
    instead: undefined,
    contents: { ...entry.contents, [shape.id]: content },
  };
}

/** Where a value is being laid out. `path` is set within a call's arguments. */
type Place = { room: { fields: number }; level: number; path?: string[] };

const top = (path?: string[]): Place => ({ room: { fields: MOST_FIELDS }, level: 0, path });
const below = ({ room, level, path }: Place, key: string): Place => ({
  room,
  level: level + 1,
  path: path && [...path, key],
});
const hasRoom = ({ room, level }: Place, fields: number) => level < MOST_LEVELS && fields <= room.fields;

export function entryOfArguments(rule: Rule, original: Json): Entry {
  return entryOf(rule, original, top([]));
}

/** A field that has no value yet. It starts with its default, and never with a guess. */
export function blankEntry(rule: Rule, required: boolean, place = top()): Entry {
  const given = rule.default;
  if (given && typeOf(given) === "null" && required && rule.nullable) return entryOf(rule, given, place);
  // A default need not fit its own schema: Pydantic writes a time with no offset. Left unset, it still applies.
  const fitting = given && likeliestShape(rule.shapes, given);
  if (fitting && !hasFormat(fitting, FORMATS.verbatim)) return entryOf(rule, given, place);

  const unset = unsetEntry(rule);
  const shape = shapeOf(rule, unset.shape);
  if (!required) return unset;
  if (rule.shapes.length === 0 && rule.nullable) return { ...unset, instead: "null" };
  if (!shape || rule.nullable) return unset;
  // A constant is filled in, except a lone Yes, which is how a form asks for consent.
  if (shape.kind === "one" && shape.choices.length === 1 && rule.shapes.length === 1) {
    const text = shape.choices[0]!.value;
    return text === "true" ? unset : withContent(unset, shape, { text });
  }
  const opens = shape.kind === "several" || (isContainer(shape) && hasRoom(place, namesOf(shape).length));
  return opens ? withContent(unset, shape, blankContent(shape, place)) : unset;
}

/** Of several kinds of group, none is shown until the person picks one. */
function unsetEntry({ shapes }: Rule): Entry {
  const undecided = isContainer(shapes[0]) && shapes.length > 1;
  return { shape: undecided ? undefined : shapes[0]?.id, instead: "unset", contents: {} };
}

export function blankContent(shape: Shape, place = top()): Content {
  if (shape.kind === "group") {
    place.room.fields -= shape.names.length;
    return groupContent(shape.names, (name) =>
      blankEntry(shape.ruleOf(name), shape.required.has(name), below(place, name)),
    );
  }
  if (shape.kind !== "list") return {};
  const length = Math.min(shape.least || shape.placed, MOST_BLANK_ROWS);
  place.room.fields -= length;
  return {
    rows: Array.from({ length }, (_, index) => blankEntry(shape.ruleAt(index), true, below(place, ""))),
  };
}

function groupContent(names: string[], entryFor: (name: string) => Entry): Content {
  return { names, fields: Object.fromEntries(names.map((name, index) => [fieldKey(index), entryFor(name)])) };
}

/** A new row. Where no schema says what it holds, it has the fields of the row before it, all empty. */
export function blankRow(rule: Rule, before: Entry | undefined): Entry {
  const shape = shapeOf(rule, before?.shape);
  if (!rule.untyped || !before || !shape || shape === KEPT) return blankEntry(rule, true);
  if (shape.kind !== "group") return { shape: shape.id, instead: "unset", contents: {} };
  const { names = [], fields = {} } = contentOf(before);
  const content = groupContent(names, (name) =>
    blankRow(shape.ruleOf(name), fields[fieldKey(names.indexOf(name))]),
  );
  return withContent({ contents: {} }, shape, content);
}

/** A field that holds this value, in a shape that gives back exactly the same. */
export function entryOf(rule: Rule, value: Json, place = top()): Entry {
  if (typeOf(value) === "null") return { ...unsetEntry(rule), instead: "null", emptied: "null" };
  const fitting = likeliestShape(rule.shapes, value) ?? likeliestShape(FALLBACKS, value);
  const roomy = fitting && (!isContainer(fitting) || hasRoom(place, fieldsIn(fitting, value)));
  const shape = roomy ? fitting : AS_JSON;
  const content = shape === AS_JSON ? { text: writeJson(value, "") } : contentFor(shape, value, place);
  if (place.path && (content.text?.length ?? 0) > MOST_EDITED_CHARACTERS)
    return withContent({ contents: {} }, KEPT, { path: place.path });

  const entry = withContent({ contents: {} }, shape, content);
  const isText = hasFormat(shape, FORMATS.text);
  if (isText && content.text === "") return { ...entry, instead: "empty", emptied: "empty" };
  // Null where it can be, since a field that is left out comes back as its default. An argument's text stays text.
  const toNull = rule.nullable && !rule.untyped && !(isText && place.path);
  return { ...entry, emptied: toNull ? "null" : isText ? "empty" : undefined };
}

/** A list is laid out whole or not at all. Each field of a group is weighed on its own. */
function fieldsIn(shape: Shape, value: Json): number {
  return value.kind === "array" ? sizeOf(value) : Math.max(entriesOf(value).length, namesOf(shape).length);
}

function namesOf(shape: Shape): string[] {
  return shape.kind === "group" ? shape.names : [];
}

function sizeOf(value: Json): number {
  return valuesOf(value).reduce((sum, inner) => sum + 1 + sizeOf(inner), 0);
}

function contentFor(shape: Shape, value: Json, place: Place): Content {
  if (shape.kind === "typed") return { text: textOf(value) };
  if (shape.kind === "several") return { picked: entryTexts(value) };
  if (shape.kind !== "group" && shape.kind !== "list") return { text: writeJson(value) };

  const entries = entriesOf(value);
  place.room.fields -= Math.max(entries.length, namesOf(shape).length);
  if (shape.kind === "list")
    return {
      rows: entries.map(([key, inner], index) => entryOf(shape.ruleAt(index), inner, below(place, key))),
    };
  const given = new Map(entries);
  return groupContent([...new Set([...given.keys(), ...shape.names])], (name) => {
    const inner = given.get(name);
    return inner ? entryOf(shape.ruleOf(name), inner, below(place, name)) : unsetEntry(shape.ruleOf(name));
  });
}

function likeliestShape(shapes: Shape[], value: Json): Shape | undefined {
  const able = shapes.filter((shape) => canHold(shape, value));
  return able.toSorted((one, other) => misfits(one, value) - misfits(other, value))[0];
}

function canHold(shape: Shape, value: Json): boolean {
  if (shape.kind === "group") return value.kind === "object";
  if (shape.kind === "list") return value.kind === "array";
  if (shape.kind === "one") return shape.choices.some((choice) => choice.value === writeJson(value));
  if (shape.kind === "several") {
    // Boxes to tick show neither an order of their own nor a value that is there twice.
    const picked = entryTexts(value);
    const ticked = shape.choices.map((choice) => choice.value).filter((each) => picked.includes(each));
    return value.kind === "array" && ticked.join() === picked.join();
  }
  const text = textOf(value);
  if (shape.kind !== "typed" || text === undefined || text.includes("\r")) return false; // A browser's fields drop \r.
  const read = shape.format.read(text);
  return read?.kind === value.kind && textOf(read) === text;
}

/** How badly the value suits a shape that can hold it. */
function misfits(shape: Shape, value: Json): number {
  if (shape.kind === "group") return groupMisfits(shape, value);
  if (shape.kind !== "list") return 0;
  const [first] = valuesOf(value);
  return first && !shape.ruleAt(0).shapes.some((inner) => canHold(inner, first)) ? 1 : 0;
}

function groupMisfits(group: Group, value: Json): number {
  const missing = [...group.required].filter((name) => !member(value, name));
  const foreign = entriesOf(value).filter(([name, inner]) => {
    const { shapes, nullable } = group.ruleOf(name);
    if (!group.names.includes(name) && !group.others) return true;
    return typeOf(inner) === "null" ? !nullable : !shapes.some((shape) => canHold(shape, inner));
  });
  return missing.length + foreign.length;
}
