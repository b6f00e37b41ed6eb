// The JSON Schema that an edit must fit, so that the hub refuses a bad one while it can still be corrected.
import { stringifyJson } from "../json.js";
import { among, HIDDEN, type Arguments, type Value } from "./arguments.js";
import { isObject, mapValues, type JsonObject } from "./exact.js";

// The hub limits a schema to 256 KB and 64 levels, and each level of a value takes up to three.
const MOST_BYTES = 256 * 1024;
const DEEPEST = 20;

/** An edit keeps every name and every type, so that it still has the type that the code declares. */
export function schemaOfValues({ visible, secrets }: Arguments): JsonObject {
  const down = (levels: number) =>
    closed({ ...mapValues(visible, (value) => schemaOf(value, levels)), ...unchanged(secrets) });
  const whole = down(DEEPEST);
  return new TextEncoder().encode(stringifyJson(whole)).length <= MOST_BYTES ? whole : down(0);
}

/**
 * A tool's own schema, in which the hidden values cannot change. The rule for a hidden argument is left out,
 * since its `default` may be the value, and the inbox would offer a field for one that the call lacks.
 */
export function schemaOfTool(call: Arguments, schema: JsonObject): JsonObject {
  const { secrets, hide } = call;
  if (hide.length && isCombined(schema)) return schemaOfValues(call);
  const declared = Object.entries(isObject(schema.properties) ? schema.properties : {});
  const properties = Object.fromEntries(declared.filter(([name]) => !among(name, hide)));
  const required = Array.isArray(schema.required) ? schema.required : [];
  return {
    ...schema,
    properties: { ...properties, ...unchanged(secrets) },
    required: [
      ...new Set([...required.filter((name) => !among(String(name), hide)), ...Object.keys(secrets)]),
    ],
  };
}

/** Whether it may describe arguments outside its own `properties`, as a union does. */
export function isCombined(schema: JsonObject): boolean {
  return ["$ref", "allOf", "anyOf", "oneOf"].some((keyword) => schema[keyword]);
}

function schemaOf(value: Value, levels: number): JsonObject {
  if (value === null) return {};
  if (value instanceof Date) return { type: "string", format: "date-time" };
  if (typeof value !== "object") return { type: typeof value === "bigint" ? "integer" : typeof value };
  if (!Array.isArray(value))
    return levels ? closed(mapValues(value, (each) => schemaOf(each, levels - 1))) : { type: "object" };
  if (!levels || !value.length) return { type: "array" };
  const schemas = value.map((each) => schemaOf(each, levels - 1));
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
  return { type: "array", items: distinct.length > 1 ? { anyOf: distinct } : distinct[0]! };
}

function unchanged(secrets: Arguments["secrets"]): JsonObject {
  return mapValues(secrets, () => ({ const: HIDDEN }));
}

function closed(properties: JsonObject): JsonObject {
  return { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
}
