import { readJson, textOf, writeJson, type Json } from "../item/json";
import type { Field } from "./layout";

/** What is in each control that someone has touched, by `keyOf` its field. */
export type Typed = Record<string, string>;
export type Fault = { path: (string | number)[]; message: string };

const NUMBER = /^(?:\+|(-))?(?=\.?\d)0*(\d*)(?:\.|(\.\d+))?(e[+-]?\d+)?$/i;

export function keyOf(field: Field): string {
  return JSON.stringify(field.path);
}

/** What a field's control holds. */
export function shown(field: Field, typed: Typed): string {
  const { control, initial } = field;
  const text = typed[keyOf(field)];
  if (text !== undefined || !initial) return text ?? "";
  if (control === "json") return writeJson(initial, "");
  return control === "one" || control === "several" ? writeJson(initial) : (textOf(initial) ?? "");
}

/** The value of a form. An untouched field never passes through a control, so it stays exact. */
export function fill(form: Field, typed: Typed): { value?: Json; faults: Fault[] } {
  const faults: Fault[] = [];

  function valueOf(field: Field): Json | undefined {
    if (field.control === "group") {
      if (!field.required && !touched(field, typed)) return field.initial;
      const entries = field.fields.flatMap((inner): [string, Json][] => {
        const value = valueOf(inner);
        return value ? [[inner.path.at(-1)!, value]] : [];
      });
      return { kind: "object", entries };
    }
    if (!touched(field, typed)) return field.initial;
    try {
      return read(field, shown(field, typed));
    } catch (error) {
      faults.push({ path: field.path, message: (error as Error).message });
      return field.initial;
    }
  }

  return { value: valueOf(form), faults };
}

function touched(field: Field, typed: Typed): boolean {
  return shown(field, typed) !== shown(field, {}) || field.fields.some((inner) => touched(inner, typed));
}

function read({ control }: Field, text: string): Json | undefined {
  if (control === "text") return { kind: "string", text };
  if (!text.trim()) return undefined;
  if (control === "date") return { kind: "string", text };
  if (control === "moment") return { kind: "string", text: new Date(text).toISOString() };
  if (control === "number") return number(text);
  JSON.parse(text); // Only for its syntax error: `readJson` does not validate.
  return readJson(text);
}

function number(text: string): Json {
  const match = NUMBER.exec(text.normalize("NFKC").trim().replace("−", "-"));
  if (!match) throw new SyntaxError("Write a number, such as 1200 or 12.5, with no commas.");
  const [, sign = "", whole, fraction = "", exponent = ""] = match;
  return { kind: "literal", text: sign + (whole || "0") + fraction + exponent };
}
