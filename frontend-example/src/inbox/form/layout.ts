import { entriesOf, member, textOf, writeJson, type Json } from "../item/json";
import { choicesOf, listed, resolved, typeOf, type Choice } from "./schema";

// A schema can refer to itself. What lies past these limits is edited as JSON.
const MOST_FIELDS = 300;
const MOST_LEVELS = 5;

export type Control = "text" | "number" | "switch" | "one" | "several" | "date" | "moment" | "group" | "json";

export type Field = {
  path: string[];
  label: string;
  hint?: string;
  required: boolean;
  control: Control;
  /** Its value for as long as nobody touches it. */
  initial?: Json;
  choices: Choice[];
  fields: Field[];
};

/** The fields that edit a call's arguments, which start as they are, or that fill in a question's data. */
export function layOut(purpose: "Arguments" | "Answer", root?: Json, original?: Json): Field {
  const fresh = purpose === "Answer";
  let room = MOST_FIELDS;

  function field(path: string[], given: Json | undefined, value: Json | undefined, required: boolean): Field {
    const schema = resolved(given, root);
    let initial = value ?? (fresh ? member(schema, "default") : undefined);
    if (fresh && initial && writeJson(initial) === "null") initial = undefined;
    const list = typeOf(schema) === "array";
    const choices = choicesOf(list ? resolved(member(schema, "items"), root) : schema);
    const properties = member(schema, "properties");
    const keys = new Set([...entriesOf(initial), ...entriesOf(properties)].map(([key]) => key));

    let control = controlFor(schema, initial, choices);
    if (control === "group" && (keys.size === 0 || keys.size > room || path.length >= MOST_LEVELS))
      control = "json";
    if (control === "group") room -= keys.size;
    if (fresh && control === "switch") initial ??= { kind: "literal", text: "false" };
    if (fresh && control === "several" && required) initial ??= { kind: "array", entries: [] };

    const needed = new Set(listed(schema, "required").map(textOf));
    const fields = (control === "group" ? [...keys] : []).map((key) =>
      field([...path, key], member(properties, key), member(initial, key), needed.has(key)),
    );
    // Label an argument with its real name, so that a schema's title cannot disguise it as another.
    const label = (fresh && textOf(member(schema, "title"))) || (path.at(-1) ?? purpose);
    const hint = textOf(member(schema, "description"));
    return { path, label, hint, required, control, initial, choices, fields };
  }

  return field([], root, original, true);
}

/** A value that is already there keeps its type, and gets a control that can show all of it. */
function controlFor(schema: Json | undefined, value: Json | undefined, choices: Choice[]): Control {
  const offered = (one: Json) => choices.some((choice) => choice.value === writeJson(one));
  const type = value ? typeOfValue(value) : typeOf(schema);
  if (choices.length > 0 && typeOf(schema) === "array")
    return type === "array" && entriesOf(value).every(([, one]) => offered(one)) ? "several" : "json";
  if (choices.length > 0 && (!value || offered(value))) return "one";
  if (type === "object") return "group";
  if (type === "boolean") return "switch";
  if (type === "number" || type === "integer") return "number";

  const text = textOf(value);
  if (type !== "string" || text?.includes("\r")) return "json"; // A browser's fields drop carriage returns.
  const format = textOf(member(schema, "format"));
  if (format === "date" && (!text || /^\d{4}-\d\d-\d\d$/.test(text))) return "date";
  return format === "date-time" && !value ? "moment" : "text";
}

function typeOfValue(value: Json): string {
  if (value.kind !== "literal") return value.kind;
  return { true: "boolean", false: "boolean", null: "null" }[value.text] ?? "number";
}
