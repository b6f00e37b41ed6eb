/** From a schema to what a field offers. A field's inner rules are made on demand, since a schema can be endless. */
import { entriesOf, member, textOf, writeJson, type Json } from "../item/json";
import { formatOf, FORMATS, type Format } from "./formats";
import {
  allowsSomething,
  allowsType,
  alternativesOf,
  firstText,
  keyword,
  listed,
  typeOf,
  valuesOf,
  type Parts,
} from "./schema";

export type Rule = {
  /** The forms that the value can take, the likeliest first. */
  shapes: Shape[];
  nullable: boolean;
  /** The schema says nothing of its type. */
  untyped: boolean;
  /** The field's own title. That of a type which it refers to would be the same for each field of the type. */
  title?: string;
  description?: string;
  default?: Json;
};

/** A value that can be chosen, as JSON text. */
export type Choice = { value: string; label: string };

export type Group = {
  kind: "group";
  names: string[];
  required: Set<string>;
  ruleOf: (name: string) => Rule;
  /** For entries under names that the person makes up, if the schema invites any. */
  others?: () => Rule;
};
export type List = {
  kind: "list";
  ruleAt: (index: number) => Rule;
  /** How many of the first entries have a rule of their own, as in a tuple. */
  placed: number;
  least: number;
  most?: number;
};
type Form =
  | { kind: "typed"; format: Format }
  | { kind: "one" | "several"; choices: Choice[] }
  | Group
  | List
  | { kind: "kept" };
/** `description` is what the schema says of this form alone. */
type Unnumbered = Form & { label: string; description?: string };
export type Shape = Unnumbered & { id: string };

const MOST_SHAPES = 100;
const TYPES = ["string", "integer", "number", "boolean", "array", "object", "null"];
const IMPLIED_TYPES = { properties: "object", items: "array", prefixItems: "array" };
const YES_OR_NO = [
  { value: "true", label: "Yes" },
  { value: "false", label: "No" },
];

export function ruleOf(schemas: Parts, root: Json | undefined): Rule {
  const alternatives = alternativesOf(schemas, root);
  // What is said of a value holds for the field too if its only alternative is null.
  const [first = alternatives[0] ?? [], ...others] = alternatives.filter(
    (parts) => typesOf(parts).join() !== "null",
  );
  const shared = first.filter((part) => others.every((parts) => parts.includes(part)));
  const choices: Choice[] = [];
  let forms: Unnumbered[] = [];
  let nullable = false;

  for (const parts of alternatives) {
    const own = parts.filter((part) => !shared.includes(part));
    const values = constantsOf(parts);
    for (const value of values ?? []) {
      if (typeOf(value) === "null") nullable = true;
      else choices.push(choiceOf(value, values!.length === 1 ? ownTitle(own) : undefined));
    }
    if (values) continue;
    const types = typesOf(parts);
    nullable ||= types.includes("null");
    if (forms.length > MOST_SHAPES) return ruleOf([], root);
    const description = firstText(own, "description");
    const title = textOf(keyword(own, "title").at(-1)) ?? demandOf(own);
    for (const type of types)
      forms.push(...formsOf(type, parts, root, title).map((form) => ({ ...form, description })));
  }

  const untyped = alternatives.some((parts) => !constantsOf(parts) && typesOf(parts).length === TYPES.length);
  if (!untyped) forms = withDecimals(forms);
  if (choices.length > 0) forms.unshift({ kind: "one", label: "Choice", choices: distinct(choices) });
  return {
    shapes: numbered(forms),
    nullable,
    untyped,
    title: firstText(schemas, "title") ?? ownTitle(shared),
    description: firstText(shared, "description"),
    default: keyword(shared, "default")[0],
  };
}

/** The nearest title, unless it is that of a type which is referred to. */
function ownTitle(parts: Parts): string | undefined {
  const nearest = parts.find((part) => member(part, "title") ?? member(part, "$ref"));
  return textOf(member(nearest, "title"));
}

/** A name for an alternative that only requires some of the fields which they all have. */
function demandOf(own: Parts): string | undefined {
  const names = listed(own, "required").map(textOf);
  return names.length > 0 && keyword(own, "properties").length === 0 ? `With ${names.join(", ")}` : undefined;
}

function constantsOf(parts: Parts): Json[] | undefined {
  const [constant] = keyword(parts, "const");
  const [options] = keyword(parts, "enum");
  const values = constant ? [constant] : options && valuesOf(options);
  return values?.filter((value) => allowsType(parts, typeOf(value)));
}

function choiceOf(json: Json, title?: string): Choice {
  const value = writeJson(json);
  const word = YES_OR_NO.find((each) => each.value === value)?.label;
  return { value, label: title || word || textOf(json) || value };
}

/** Each value once. Where two would read the same, as 1 and "1" do, they show their values. */
function distinct(choices: Choice[]): Choice[] {
  const once = [...new Map(choices.map((choice) => [choice.value, choice])).values()];
  const clear = new Set(once.map(({ label }) => label)).size === once.length;
  return clear ? once : once.map(({ value }) => ({ value, label: value }));
}

function typesOf(parts: Parts): string[] {
  const implied = Object.entries(IMPLIED_TYPES).find(([name]) => keyword(parts, name).length > 0);
  if (keyword(parts, "type").length === 0) return implied ? [implied[1]] : TYPES;
  const allowed = TYPES.filter((type) => allowsType(parts, type));
  return allowed.filter((type) => type !== "integer" || !allowed.includes("number"));
}

function typed(format: Format): Unnumbered {
  return { kind: "typed", label: format.label, format };
}

function formsOf(type: string, parts: Parts, root: Json | undefined, title?: string): Unnumbered[] {
  if (type === "integer" || type === "number") return [typed(FORMATS[type])];
  if (type === "boolean") return [{ kind: "one", label: "Yes or no", choices: YES_OR_NO }];
  if (type === "string") {
    const format = formatOf(firstText(parts, "format"), firstText(parts, "pattern"));
    return format ? [typed(format), typed(FORMATS.verbatim)] : [typed(FORMATS.text)];
  }
  if (type === "object") return [{ ...groupOf(parts, root), label: title ?? tagOf(parts) ?? "Fields" }];
  if (type !== "array") return [];

  const list = { ...listOf(parts, root), label: title ?? "List" };
  const items = list.placed === 0 ? keyword(parts, "items") : [];
  const constants = alternativesOf(items, root).map(constantsOf);
  if (constants.length === 0 || constants.includes(undefined)) return [list];
  const [only] = list.ruleAt(0).shapes;
  return only?.kind === "one" ? [{ ...only, kind: "several", label: "Choices" }, list] : [list];
}

/** Pydantic describes a Decimal as a number or any text. With an object beside them, they are just any JSON. */
function withDecimals(forms: Unnumbered[]): Unnumbered[] {
  const number = forms.find((form) => hasFormat(form, FORMATS.number));
  const text = forms.some((form) => hasFormat(form, FORMATS.text));
  if (!number || !text || forms.some(({ kind }) => kind === "group")) return forms;
  return [typed(FORMATS.decimal), typed(FORMATS.decimalText), ...forms.filter((form) => form !== number)];
}

/** Each format once, and no label twice. */
function numbered(forms: Unnumbered[]): Shape[] {
  const once = [...new Map(forms.map((form) => [form.kind === "typed" ? form.format : form, form])).values()];
  return once.map((form, index) => {
    const alike = once.filter(({ label }) => label === form.label);
    const label = alike.length > 1 ? `${form.label} ${alike.indexOf(form) + 1}` : form.label;
    return { ...form, label, id: `s${index}` };
  });
}

/** The constant that tells an object from the others of its union. */
function tagOf(parts: Parts): string | undefined {
  return keyword(parts, "anyOf").length + keyword(parts, "oneOf").length > 0
    ? firstText(listed(parts, "properties"), "const")
    : undefined;
}

function groupOf(parts: Parts, root: Json | undefined): Group {
  // A field that applies only under a condition is always offered, and the hub says when it is needed.
  const nested = ["dependentSchemas", "dependencies"].flatMap((name) => listed(parts, name));
  const conditional = [...keyword(parts, "then"), ...keyword(parts, "else"), ...nested];
  const [own, sometimes] = [propertiesOf(parts), propertiesOf(conditional)];
  const required = new Set(listed(parts, "required").flatMap((name) => textOf(name) ?? []));
  const [naming] = keyword(parts, "propertyNames");
  const fixedNames = naming && constantsOf(alternativesOf([naming], root)[0] ?? []);
  const names = [
    ...own.keys(),
    ...sometimes.keys(),
    ...(fixedNames ?? []).flatMap((name) => textOf(name) ?? []),
  ];

  const additional = keyword(parts, "additionalProperties");
  const patterned = listed(parts, "patternProperties");
  const closed = !additional.every(allowsSomething);
  const invites =
    patterned.length > 0 || (!closed && !fixedNames && (additional.length > 0 || own.size === 0));
  const others = remembered(() =>
    ruleOf(patterned.length > 0 ? [anyOf([...patterned, ...additional])] : closed ? [] : additional, root),
  );
  return {
    kind: "group",
    names: [...new Set([...names, ...required])].filter(
      (name) => own.get(name)?.every(allowsSomething) ?? true,
    ),
    required,
    ruleOf: remembered((name: string) => {
      const schemas = own.get(name) ?? (sometimes.has(name) && [anyOf(sometimes.get(name)!)]);
      return schemas ? ruleOf(schemas, root) : others(undefined);
    }),
    others: invites ? () => others(undefined) : undefined,
  };
}

function propertiesOf(parts: Parts): Map<string, Parts> {
  const found = new Map<string, Parts>();
  for (const [name, schema] of keyword(parts, "properties").flatMap(entriesOf))
    found.set(name, [...(found.get(name) ?? []), schema]);
  return found;
}

function anyOf(schemas: Json[]): Json {
  if (schemas.length === 1) return schemas[0]!;
  const entries = schemas.map((schema, index): [string, Json] => [String(index), schema]);
  return { kind: "object", entries: [["anyOf", { kind: "array", entries }]] };
}

function listOf(parts: Parts, root: Json | undefined): List {
  const items = keyword(parts, "items");
  const oldTuple = items.find(({ kind }) => kind === "array"); // Up to draft 2019-09.
  const first = valuesOf(oldTuple ?? keyword(parts, "prefixItems")[0]);
  const rest = oldTuple ? keyword(parts, "additionalItems") : items;
  const limits = keyword(parts, "maxItems").map((limit) => Number(textOf(limit)));
  if (!rest.every(allowsSomething)) limits.push(first.length);
  const ruleAt = remembered((index: number) => ruleOf(first[index] ? [first[index]] : rest, root));
  return {
    kind: "list",
    ruleAt: (index) => ruleAt(Math.min(index, first.length)),
    placed: first.length,
    least: Number(firstText(parts, "minItems") ?? 0),
    most: limits.length > 0 ? Math.min(...limits) : undefined,
  };
}

export function remembered<Key, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new Map<Key, Value>();
  return (key) => made.get(key) ?? made.set(key, make(key)).get(key)!;
}

export const AS_JSON: Shape = { ...typed(FORMATS.json), id: "json" };
export const KEPT: Shape = { kind: "kept", label: "As it is", id: "kept" };

/** For a value that is already there, and that fits no shape of its rule. */
export const FALLBACKS: Shape[] = ruleOf([], undefined).shapes.map((shape) => ({
  ...shape,
  id: `any-${shape.id}`,
}));

export function shapeOf(rule: Rule, id: string | undefined): Shape | undefined {
  return [...rule.shapes, ...FALLBACKS, AS_JSON, KEPT].find((shape) => shape.id === id);
}

export function hasFormat(form: Form, format: Format): boolean {
  return form.kind === "typed" && form.format === format;
}

export function isContainer(shape: Shape | undefined): boolean {
  return shape?.kind === "group" || shape?.kind === "list";
}

/** The rule for a whole form. The hub insists that arguments which are an object stay one. */
export function rootRule(schema: Json | undefined, original: Json | undefined): Rule {
  const rule = ruleOf(schema ? [schema] : [], schema);
  if (original?.kind !== "object") return rule;
  return { ...rule, nullable: false, shapes: rule.shapes.filter(({ kind }) => kind === "group") };
}
