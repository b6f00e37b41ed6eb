import { useId } from "react";
import { Plain } from "../ui/Plain";
import { Choices, Input } from "./Controls";
import { keyOf, shown, type Fault, type Typed } from "./filling";
import type { Field } from "./layout";
import "./form.css";

const NOTES: Record<string, string> = { number: "number", json: "JSON", moment: "your local time" };

// Chromium takes ten seconds to lay out 2 MB in a text field.
const MOST_EDITED_CHARACTERS = 300_000;

type Props = { field: Field; typed: Typed; faults: Fault[]; onChange: (typed: Typed) => void };

/** A field with all that it contains. Each fault is shown at the innermost field that it is about. */
export function FormField({ field, typed, faults, onChange }: Props) {
  const id = useId();
  const { control, fields } = field;
  const own = faults.filter((fault) => about(field, fault) && !fields.some((inner) => about(inner, fault)));
  const notes = [NOTES[control], field.required && !["group", "switch"].includes(control) && "required"];
  const aria = { "aria-describedby": `${id}-help`, "aria-invalid": own.length > 0 };
  const editing = {
    field,
    text: shown(field, typed),
    onChange: (text: string) => onChange({ ...typed, [keyOf(field)]: text }),
  };
  const label = <Plain>{field.label}</Plain>;
  const note = <small>{notes.filter(Boolean).join(", ")}</small>;
  const help = (
    <div id={`${id}-help`} className="form-help">
      {field.hint && (
        <small>
          <Plain>{field.hint}</Plain>
        </small>
      )}
      {own.length > 0 && (
        <p className="form-fault">
          <Plain>{own.map((fault) => worded(field, fault)).join("; ")}</Plain>
        </p>
      )}
    </div>
  );

  if (control === "group")
    return (
      <fieldset className="form-group" aria-describedby={`${id}-help`}>
        <legend>{label}</legend>
        {help}
        {fields.map((inner) => (
          <FormField key={keyOf(inner)} field={inner} typed={typed} faults={faults} onChange={onChange} />
        ))}
      </fieldset>
    );
  if (control === "one" || control === "several")
    return (
      <fieldset className="form-field" aria-describedby={`${id}-help`}>
        <legend>
          {label} {note}
        </legend>
        <Choices {...editing} name={id} />
        {help}
      </fieldset>
    );
  if (shown(field, {}).length > MOST_EDITED_CHARACTERS)
    return (
      <fieldset className="form-field" aria-describedby={`${id}-help`}>
        <legend>{label}</legend>
        <small>Too long to edit here, so it stays as it is.</small>
        {help}
      </fieldset>
    );
  return (
    <div className="form-field row">
      <label htmlFor={id}>{label}</label>
      {note}
      <Input {...editing} {...aria} id={id} />
      {help}
    </div>
  );
}

function about(field: Field, fault: Fault): boolean {
  return field.path.every((key, level) => key === fault.path[level]);
}

function worded(field: Field, { path, message }: Fault): string {
  const within = path.slice(field.path.length).join(".");
  return within ? `${within}: ${message}` : message;
}
