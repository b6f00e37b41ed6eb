import { writeJson } from "../item/json";
import {
  blankContent,
  contentOf,
  entryOf,
  MOST_EDITED_CHARACTERS,
  withContent,
  type Entry,
  type Instead,
} from "./entries";
import { FORMATS } from "./formats";
import { AS_JSON, hasFormat, isContainer, KEPT, shapeOf, type Rule, type Shape } from "./rules";
import type { Slot } from "./slots";
import { write } from "./writing";

export const INSTEAD_LABELS: Record<Instead, string> = {
  empty: "Empty text",
  null: "Null",
  unset: "Not set",
};

/** Says what kind of value a field sends, and offers every other that its rule allows. */
export function KindMenu({
  slot,
  entry,
  onChange,
}: {
  slot: Slot;
  entry: Entry;
  onChange: (entry: Entry) => void;
}) {
  const { rule, label, position } = slot;
  const shapes = shapesFor(rule, entry);
  const offered: Record<Instead, boolean> = {
    empty: shapes.some((shape) => hasFormat(shape, FORMATS.text)),
    null: rule.nullable || entry.emptied === "null",
    unset: position === "optional",
  };
  const insteads = (Object.keys(offered) as Instead[]).filter((instead) => offered[instead]);
  const value = insteads.find((instead) => instead === entry.instead) ?? entry.shape ?? "";
  const [only] = shapes;
  if (shapes.length + insteads.length === 1 && only)
    return only.kind === "typed" && <small>{only.label}</small>;

  function choose(id: string) {
    const shape = shapeOf(rule, id);
    onChange(shape ? reshaped(rule, entry, shape) : { ...entry, instead: id as Instead });
  }

  return (
    <select
      className="form-kind"
      aria-label={`Kind of ${label}`}
      value={value}
      onChange={({ target }) => choose(target.value)}
    >
      {!value && (
        <option value="" disabled>
          Choose…
        </option>
      )}
      {shapes.map((shape) => (
        <option key={shape.id} value={shape.id}>
          {shape.label}
        </option>
      ))}
      {insteads.map((instead) => (
        <option key={instead} value={instead}>
          {INSTEAD_LABELS[instead]}
        </option>
      ))}
    </select>
  );
}

/** JSON is for whatever is valid and has no field, such as a name that the schema does not mention. */
function shapesFor(rule: Rule, entry: Entry): Shape[] {
  const held = Object.keys(entry.contents).flatMap((id) => shapeOf(rule, id) ?? []);
  const shapes = [...rule.shapes, ...held];
  const asJson = (shapes.length === 0 || shapes.some(isContainer)) && !isTooLongForJson(entry);
  return [...new Set(asJson ? [...shapes, AS_JSON] : shapes)];
}

function isTooLongForJson(entry: Entry): boolean {
  const text = JSON.stringify(entry);
  return text.length > MOST_EDITED_CHARACTERS || text.includes(`"shape":"${KEPT.id}"`);
}

/** The entry in another shape, with what it holds carried over as far as that can be done. */
function reshaped(rule: Rule, entry: Entry, shape: Shape): Entry {
  const before = entry.instead ? undefined : shapeOf(rule, entry.shape);
  const { text = "" } = contentOf(entry);
  if (before && shape === AS_JSON) {
    const { value } = write(rule, entry);
    return withContent(entry, shape, { text: value && writeJson(value, "") });
  }
  if (before === AS_JSON) {
    const value = FORMATS.json.read(text);
    const content = value && entryOf({ ...rule, shapes: [shape] }, value).contents[shape.id];
    if (content) return withContent(entry, shape, content);
  } else if (before?.kind === "typed" && shape.kind === "typed" && !text.includes("\n"))
    return withContent(entry, shape, { text });
  return withContent(entry, shape, entry.contents[shape.id] ?? blankContent(shape));
}
