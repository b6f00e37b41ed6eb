import { deepEquals, type FieldProps } from "@rjsf/utils";
import { randomKey } from "holdhub-client";
import { Plus } from "lucide-react";
import { createContext, memo, useContext, useId } from "react";
import { textOf, writeJson } from "../item/json";
import { JsonTree } from "../item/JsonTree";
import { Plain } from "../ui/Plain";
import { GroupFields, ListRows } from "./Containers";
import { Choices, hidesCharacters, Typed, type Described } from "./Controls";
import { blankContent, contentOf, withContent, type Entry } from "./entries";
import { FORMATS } from "./formats";
import { INSTEAD_LABELS, KindMenu } from "./KindMenu";
import { isContainer, shapeOf, type Shape } from "./rules";
import { slotIn, type Slot } from "./slots";
import { fieldId, type FieldId } from "./writing";

const LONGEST_SHOWN_DEFAULT = 80;

export const Faults = createContext(new Map<FieldId, string>());

/** Any one value: its label, its kind, its control and its fault. It takes the place of rjsf's SchemaField. */
export const ValueField = memo(
  function ValueField(field: FieldProps) {
    const id = useId();
    const fault = useContext(Faults).get(fieldId(field.fieldPathId.path));
    const slot = slotIn(field.uiSchema);
    const { rule, label, position, editing } = slot;
    const entry = field.formData as Entry;
    const shape = shapeOf(rule, entry.shape);
    const change = (next: Entry) =>
      field.onChange({ ...next, revision: randomKey() }, field.fieldPathId.path);

    const described = { id, "aria-describedby": `${id}-help`, "aria-invalid": Boolean(fault) };
    const isTyped = shape?.kind === "typed";
    const Label = isTyped ? "label" : "span";
    const control = shape && <Control {...{ field, shape, entry, described, change }} />;
    const texts = [entry.name, isTyped && !entry.instead && contentOf(entry).text];
    const remark = fault ?? remarkOn(slot, shape, entry);

    return (
      <div
        className="form-field"
        {...(!isTyped && {
          role: "group",
          "aria-labelledby": `${id}-label`,
          "aria-describedby": `${id}-help`,
        })}
      >
        <div className="form-head">
          <Label id={`${id}-label`} className="form-label" htmlFor={isTyped ? id : undefined}>
            <Plain exact={editing}>{label}</Plain>
          </Label>
          {position === "required" && !editing && !isContainer(shape) && <small>required</small>}
          <KindMenu slot={slot} entry={entry} onChange={change} />
        </div>
        {position === "named row" && (
          <input
            aria-label={`Name of ${label}`}
            aria-describedby={`${id}-help`}
            aria-invalid={Boolean(fault) && !entry.name}
            placeholder="Name"
            autoCapitalize="off"
            value={entry.name ?? ""}
            onChange={({ target }) => change({ ...entry, name: target.value })}
          />
        )}
        {!isContainer(shape) && control}
        <div id={`${id}-help`} className="form-help">
          {rule.description && position !== "row" && (
            <small>
              <Plain>{rule.description}</Plain>
            </small>
          )}
          {remark && (
            <small className={fault && "form-fault"}>
              <Plain>{remark}</Plain>
            </small>
          )}
          {texts.map(
            (text, index) =>
              text && hidesCharacters(text) && <Revealed key={index ? "text" : "name"} text={text} />,
          )}
        </div>
        {isContainer(shape) && control}
      </div>
    );
  },
  (before, after) =>
    before.uiSchema === after.uiSchema &&
    before.onChange === after.onChange &&
    deepEquals([before.fieldPathId, before.formData], [after.fieldPathId, after.formData]),
);

type ControlProps = {
  field: FieldProps;
  shape: Shape;
  entry: Entry;
  described: Described;
  change: (entry: Entry) => void;
};

/** While something stands in for the value, the control is empty, and using it brings a value back. */
function Control({ field, shape, entry, described, change }: ControlProps) {
  const { label, position } = slotIn(field.uiSchema);
  const { instead } = entry;
  const content = instead ? {} : contentOf(entry);
  const emptied = { ...withContent(entry, shape, {}), instead: entry.emptied ?? "unset" };

  if (shape.kind === "kept") return !instead && <small>Too long to edit here, so it stays as it is.</small>;
  if (shape.kind === "typed")
    return (
      <Typed
        {...{ label, described }}
        format={shape.format}
        text={content.text ?? ""}
        placeholder={
          instead && (instead !== "unset" || position === "optional") ? INSTEAD_LABELS[instead] : undefined
        }
        onChange={(text) => change(text ? withContent(entry, shape, { text }) : emptied)}
      />
    );
  if (shape.kind !== "group" && shape.kind !== "list") {
    const several = shape.kind === "several";
    return (
      <Choices
        {...{ several, described }}
        choices={shape.choices}
        picked={content.picked ?? (content.text ? [content.text] : [])}
        onChange={(picked) => change(withContent(entry, shape, several ? { picked } : { text: picked[0] }))}
      />
    );
  }
  if (instead)
    return (
      <button
        type="button"
        className="form-add"
        aria-label={`Fill in ${label}`}
        onClick={() => change(withContent(entry, shape, entry.contents[shape.id] ?? blankContent(shape)))}
      >
        <Plus /> Fill in
      </button>
    );
  return (
    <div key={shape.id} className={position === "whole" ? "form-inner" : "form-inner nested"}>
      {shape.kind === "group" ? (
        <GroupFields {...{ field, shape, content }} />
      ) : (
        <ListRows {...{ field, shape, content }} />
      )}
    </div>
  );
}

/** What the control alone does not tell of what the agent gets. */
function remarkOn({ rule, position }: Slot, shape: Shape | undefined, entry: Entry): string | undefined {
  const fallback = rule.default && writeJson(rule.default);
  if (entry.instead === "unset" && position === "optional" && fallback && fallback !== "null")
    return fallback.length > LONGEST_SHOWN_DEFAULT
      ? "Left out, so the agent uses its default."
      : `Left out, so the agent uses its default: ${fallback}`;
  if (shape?.kind !== "typed" || shape.format === FORMATS.json) return undefined;
  const { text } = contentOf(entry);
  const value = text && !entry.instead ? shape.format.read(text) : undefined;
  if (shape.format === FORMATS.decimal && value?.kind === "string")
    return "Sent as text, which keeps every digit.";
  return value && textOf(value)?.trim() !== text?.trim() ? `Sent as ${textOf(value)}` : shape.format.hint;
}

function Revealed({ text }: { text: string }) {
  return (
    <div>
      <small>With what the box does not show: </small>
      <JsonTree json={{ kind: "string", text }} />
    </div>
  );
}
