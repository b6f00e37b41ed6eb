import { entriesOf, readJson, writeJson } from "../item/json";
import { Plain } from "../ui/Plain";
import type { Field } from "./layout";

type Props = { field: Field; text: string; onChange: (text: string) => void };

const INPUT_TYPES: Record<string, string> = { date: "date", moment: "datetime-local" };

/** The one control of a field that is not a group or a choice. */
export function Input({ field, text, onChange, ...aria }: Props & { id: string; "aria-invalid": boolean }) {
  const { control } = field;
  if (control === "switch")
    return (
      <input
        {...aria}
        type="checkbox"
        role="switch"
        aria-checked={text === "true"}
        checked={text === "true"}
        onChange={(event) => onChange(String(event.target.checked))}
      />
    );
  const shared = {
    ...aria,
    value: text,
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
  };
  if (control === "text") return <textarea {...shared} rows={1} dir="auto" />;
  if (control === "json")
    return <textarea {...shared} rows={3} className="form-json" spellCheck={false} autoCapitalize="off" />;
  // A number is typed as text, since a number input rounds long ones and changes under a scroll wheel.
  return <input {...shared} type={INPUT_TYPES[control] ?? "text"} autoComplete="off" />;
}

export function Choices({ field, text, onChange, name }: Props & { name: string }) {
  const several = field.control === "several";
  const picked = several ? entriesOf(readJson(text || "[]")).map(([, value]) => writeJson(value)) : [text];
  const choices =
    several || field.required ? field.choices : [...field.choices, { value: "", label: "Not set" }];

  function pick(value: string) {
    if (!several) return onChange(value);
    const next = picked.includes(value) ? picked.filter((other) => other !== value) : [...picked, value];
    return onChange(next.length > 0 || field.initial ? `[${next.join(",")}]` : "");
  }

  return (
    <div className="form-choices">
      {choices.map(({ value, label }) => (
        <label key={value} className={value ? "check" : "check muted"}>
          <input
            type={several ? "checkbox" : "radio"}
            name={name}
            checked={picked.includes(value)}
            onChange={() => pick(value)}
          />
          <Plain exact>{label}</Plain>
        </label>
      ))}
    </div>
  );
}
