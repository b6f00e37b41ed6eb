/** What a field is told by the group or list that it is in. It travels in rjsf's `uiSchema`. */
import type { UiSchema } from "@rjsf/utils";
import type { Group, Rule } from "./rules";

export type Slot = {
  rule: Rule;
  label: string;
  /** A "named row" is one that the person adds to a group, and names. */
  position: "whole" | "required" | "optional" | "row" | "named row";
  editing: boolean;
  /** An earlier row has the same rule, and shows its description. */
  repeated?: boolean;
};

export function slotted(slot: Slot): UiSchema {
  return { "ui:slot": slot, "ui:submitButtonOptions": { norender: true } };
}

export function slotIn(uiSchema: UiSchema | undefined): Slot {
  return uiSchema!["ui:slot"] as Slot;
}

/** An argument is labelled with its real name, so that a schema's title cannot disguise it as another. */
export function labelsOf(group: Group, names: string[], editing: boolean): string[] {
  const asNamed = names.map((name) => (/^\S(.*\S)?$/.test(name) ? name : JSON.stringify(name)));
  if (editing) return asNamed;
  const titles = names.map((name) => group.ruleOf(name).title);
  // Pydantic makes a title from the name of each field, except one whose type has a title.
  const generated = names.some((name, index) => titles[index] === asTitle(name));
  const labels = asNamed.map((name, index) => titles[index] || (generated && asTitle(name)) || name);
  return labels.map((label, index) =>
    labels.indexOf(label) === labels.lastIndexOf(label) ? label : `${label} (${asNamed[index]})`,
  );
}

function asTitle(name: string): string {
  return name
    .replaceAll("_", " ")
    .trim()
    .replaceAll(/\b[a-z]/g, (letter) => letter.toUpperCase());
}
