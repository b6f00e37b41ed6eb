import { deepEquals, type FieldProps } from "@rjsf/utils";
import { randomKey } from "holdhub-client";
import { Plus } from "lucide-react";
import { createContext, memo, useContext, useId } from "react";
import { flushSync } from "react-dom";
import { textOf, writeJson } from "../item/json";
import { JsonTree } from "../item/JsonTree";
import { Plain } from "../ui/Plain";
import { GroupFields, ListRows } from "./Containers";
import { Choices, hidesCharacters, Typed, type Described } from "./Controls";
import { blankContent, contentOf, withContent, type Entry } from "./entries";
import { focusFirstControl } from "./focus";
import { FORMATS, type Format } from "./formats";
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
    const { rule, label, position, editing, repeated } = slot;
    const entry = field.formData as Entry;
    const shape = shapeOf(rule, entry.shape);
    const change = (next: Entry) =>
      field.onChange({ ...next, revision: randomKey() }, field.fieldPathId.path);

    const described = { id, "aria-describedby": `${id}-help`, "aria-invalid": Boolean(fault) };
    const isTyped = shape?.kind === "typed";
    const Label = isTyped ? "label" : "span";
    const control = shape && <Control {...{ field, shape, entry, described, change }} />;
    const text = isTyped && !entry.instead ? contentOf(entry).text : undefined;
    const description = [!repeated && rule.description, shape?.description].filter(Boolean).join(" ");
    const remark = fault ?? remarkOn(slot, shape, entry);
    const ending = isTyped && text && endingOf(shape.format, text);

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
          {ending && <small className="form-ending">{ending}</small>}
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
          {description && (
            <small>
              <Plain>{description}</Plain>
            </small>
          )}
          {remark && (
            <small className={fault && "form-fault"}>
              <Plain>{remark}</Plain>
            </small>
          )}
          {[entry.name, text].map(
            (each, index) =>
              each && hidesCharacters(each) && <Revealed key={index ? "text" : "name"} text={each} />,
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
        onClick={({ currentTarget }) => {
          const frame = currentTarget.parentElement!;
          flushSync(() => change(withContent(entry, shape, entry.contents[shape.id] ?? blankContent(shape))));
          focusFirstControl(frame.querySelector(".form-inner"));
        }}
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

/** A phone's keyboard adds a space after a word, and Enter adds a line. Both are sent. */
function endingOf(format: Format, text: string): string | undefined {
  if (format !== FORMATS.text && format !== FORMATS.verbatim) return undefined;
  return text.endsWith("\n")
    ? "ends with a line break"
    : text.endsWith(" ")
      ? "ends with a space"
      : undefined;
}

function Revealed({ text }: { text: string }) {
  return (
    <div>
      <small>With what the box does not show: </small>
      <JsonTree json={{ kind: "string", text }} />
    </div>
  );
}
