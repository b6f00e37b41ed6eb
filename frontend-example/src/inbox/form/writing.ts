/** From what a form holds to the value that it sends. */
import { member, readJson, type Json } from "../item/json";
import { contentOf, fieldKey, type Content, type Entry } from "./entries";
import { shapeOf, type Group, type Rule, type Shape } from "./rules";

/** The keys that lead to an entry within the form's data, joined. */
export type FieldId = string;

export const fieldId = (path: (string | number)[]): FieldId => path.join("/");

export type Written = {
  /** It may be sent only if there are no faults. Text that cannot be read is in it as text. */
  value?: Json;
  /** A field that is merely `unfilled` is not pointed out until the person tries to send. */
  faults: Map<FieldId, { message: string; unfilled?: boolean }>;
  /** The field of each path within `value`, by the path's JSON text. */
  fields: Map<string, FieldId>;
};

type At = { field: (string | number)[]; path: string[] };

/** `original` is the call's arguments, from which values that are too long to edit are taken. */
export function write(root: Rule, form: Entry, original?: Json): Written {
  const faults: Written["faults"] = new Map();
  const fields: Written["fields"] = new Map();

  function valueOf(rule: Rule, entry: Entry, required: boolean, at: At): Json | undefined {
    const id = fieldId(at.field);
    fields.set(JSON.stringify(at.path), id);
    if (entry.instead === "null") return { kind: "literal", text: "null" };
    if (entry.instead === "empty") return { kind: "string", text: "" };
    if (entry.instead === "unset" && !required) return undefined;

    const shape = shapeOf(rule, entry.shape);
    const inside = { ...at, field: [...at.field, "contents", entry.shape ?? ""] };
    const value = shape && !entry.instead ? valueIn(shape, contentOf(entry), id, inside) : undefined;
    if (!value) faults.set(id, { message: adviceToFill(rule, shape), unfilled: true });
    return value;
  }

  function valueIn(shape: Shape, content: Content, id: FieldId, at: At): Json | undefined {
    const { text, picked = [], rows = [], path = [] } = content;
    switch (shape.kind) {
      case "kept":
        return path.reduce(member, original);
      case "one":
        return text ? readJson(text) : undefined;
      case "several":
        return readJson(`[${picked.join(",")}]`);
      case "group":
        return { kind: "object", entries: membersOf(shape, content, at) };
      case "list": {
        const values = rows.flatMap((row, index) => {
          const inner = { field: [...at.field, "rows", index], path: [...at.path, String(index)] };
          return valueOf(shape.ruleAt(index), row, true, inner) ?? [];
        });
        return { kind: "array", entries: values.map((value, index) => [String(index), value]) };
      }
      default: {
        if (!text) return undefined;
        const value = shape.format.read(text);
        if (!value) faults.set(id, { message: shape.format.advice ?? shape.format.hint ?? "" });
        return value ?? { kind: "string", text };
      }
    }
  }

  function membersOf(group: Group, { names = [], fields: named = {}, rows = [] }: Content, at: At) {
    const members = new Map<string, Json>();
    for (const [index, name] of names.entries()) {
      const inner = { field: [...at.field, "fields", fieldKey(index)], path: [...at.path, name] };
      const value = valueOf(group.ruleOf(name), named[fieldKey(index)]!, group.required.has(name), inner);
      if (value) members.set(name, value);
    }
    for (const [index, row] of rows.entries()) {
      const { name = "" } = row;
      const inner = { field: [...at.field, "rows", index], path: [...at.path, name] };
      const value = valueOf(group.others!(), row, true, inner);
      if (!name) faults.set(fieldId(inner.field), { message: "Give this entry a name.", unfilled: true });
      else if (members.has(name))
        faults.set(fieldId(inner.field), { message: "Another entry has this name." });
      else if (value) members.set(name, value);
    }
    return [...members];
  }

  return { value: valueOf(root, form, true, { field: [], path: [] }), faults, fields };
}

function adviceToFill({ nullable }: Rule, shape: Shape | undefined): string {
  const hint = shape?.kind === "typed" && shape.format.hint?.slice(0, -1);
  const advice = hint || (shape && shape.kind !== "one" ? "Fill this in" : "Choose one");
  return nullable ? `${advice}, or choose Null.` : `${advice}.`;
}
