import { Calendar, Clock } from "lucide-react";
import { useRef } from "react";
import { Plain } from "../ui/Plain";
import { FORMATS, type Format } from "./formats";
import type { Choice } from "./rules";

const MOST_RADIOS = 12;

// What a text box or a menu does not show, or can push out of sight.
const HIDDEN = /(?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]|(?:\n[ \t]*){4}|[ \t]{40}/u;

export function hidesCharacters(text: string): boolean {
  return HIDDEN.test(text);
}

export type Described = { id: string; "aria-describedby": string; "aria-invalid": boolean };

type TypedProps = {
  format: Format;
  label: string;
  text: string;
  placeholder?: string;
  described: Described;
  onChange: (text: string) => void;
};

/**
 * Everything is typed as text. A number input rounds long numbers and changes under a scroll wheel, and a
 * date input tells nothing of a date that is half typed.
 */
export function Typed({ format, label, text, placeholder, described, onChange }: TypedProps) {
  const shared = {
    ...described,
    placeholder,
    value: text,
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
  };
  if (format === FORMATS.text || format === FORMATS.verbatim)
    return <textarea {...shared} rows={1} dir="auto" />;
  const verbatim = { spellCheck: false, autoCapitalize: "off", autoComplete: "off" };
  if (format === FORMATS.json) return <textarea {...shared} {...verbatim} rows={3} className="form-json" />;
  return (
    <div className="form-typed">
      <input {...shared} {...verbatim} type="text" inputMode={format.keyboard} />
      {format.picker && <Picker type={format.picker} label={label} onPick={onChange} />}
    </div>
  );
}

function Picker({ type, label, onPick }: { type: string; label: string; onPick: (text: string) => void }) {
  const input = useRef<HTMLInputElement>(null);
  function open() {
    input.current!.value = ""; // Or else picking the same again would be no change.
    input.current!.showPicker();
  }
  return (
    <span className="form-picker">
      <button type="button" className="icon" aria-label={`Pick ${label}`} onClick={open}>
        {type === "time" ? <Clock /> : <Calendar />}
      </button>
      <input
        ref={input}
        type={type}
        tabIndex={-1}
        aria-hidden
        onChange={({ target }) => onPick(target.value.replace("T", " "))}
      />
    </span>
  );
}

type ChoicesProps = {
  choices: Choice[];
  several: boolean;
  picked: string[];
  described: Described;
  onChange: (picked: string[]) => void;
};

export function Choices({ choices, several, picked, described, onChange }: ChoicesProps) {
  const toggled = (value: string) =>
    choices.map((choice) => choice.value).filter((each) => picked.includes(each) !== (each === value));

  // A menu cannot mark invisible characters, so it is only for labels that have none.
  if (!several && choices.length > MOST_RADIOS && !choices.some(({ label }) => hidesCharacters(label)))
    return (
      <select
        {...described}
        aria-labelledby={`${described.id}-label`}
        value={picked[0] ?? ""}
        onChange={({ target }) => onChange([target.value])}
      >
        <option value="" disabled>
          Choose…
        </option>
        {choices.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    );
  return (
    <div className="form-choices">
      {choices.map(({ value, label }) => (
        <label key={value} className="check">
          <input
            type={several ? "checkbox" : "radio"}
            name={described.id}
            checked={picked.includes(value)}
            onChange={() => onChange(several ? toggled(value) : [value])}
          />
          <Plain exact>{label}</Plain>
        </label>
      ))}
    </div>
  );
}
