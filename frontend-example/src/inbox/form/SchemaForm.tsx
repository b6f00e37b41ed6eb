// The package's index imports Ajv, for its own tests.
import Form from "@rjsf/core/lib/components/Form.js";
import type { RJSFSchema, ValidatorType } from "@rjsf/utils";
import { useEffect, useLayoutEffect, useMemo, useRef } from "react";
import { readJson, writeJson } from "../item/json";
import { blankEntry, entryOfArguments, type Entry } from "./entries";
import { unmended, type Refused } from "./faults";
import { focusFirstControl } from "./focus";
import { rootRule } from "./rules";
import { slotted } from "./slots";
import { TEMPLATES } from "./templates";
import { Faults, ValueField } from "./ValueField";
import { write, type FieldId } from "./writing";
import "./form.css";

/** What a form shows. It may be sent only if it is `complete`. */
export type Filled = { text?: string; complete: boolean; faultsShown: number };

type Props = {
  schemaText: string | null;
  /** The arguments to edit. Without them, this is a question's form. */
  edit?: { argumentsText: string | null };
  entry?: Entry;
  onChange: (entry: Entry) => void;
  onFilled: (filled: Filled | undefined) => void;
  /** How often the person has tried to send it. */
  attempts: number;
  refused?: Refused;
};

// The hub validates. Ajv compiles schemas to code, which the content security policy forbids.
const NO_VALIDATOR: ValidatorType = {
  isValid: () => true,
  rawValidation: () => ({}),
  validateFormData: () => ({ errors: [], errorSchema: {} }),
};
const ENTRY: RJSFSchema = { type: "object" };
const FIELDS = { SchemaField: ValueField };

/** The fields of an edit or a question. They are in no <form>, so Enter in one of them sends nothing. */
export default function SchemaForm(props: Props) {
  const { schemaText, edit, onChange, onFilled, attempts, refused } = props;
  const [editing, argumentsText] = [Boolean(edit), edit?.argumentsText];
  const { rule, original, start, uiSchema } = useMemo(
    () => layOut(schemaText, argumentsText, editing),
    [schemaText, argumentsText, editing],
  );
  const entry = props.entry ?? start;
  const written = useMemo(() => write(rule, entry, original), [rule, entry, original]);

  const shown = refused ? unmended(refused, written) : new Map<FieldId, string>();
  for (const [id, { message, unfilled }] of written.faults)
    if (attempts > 0 || !unfilled) shown.set(id, message);
  // Every field reads this, so it must stay the same object while the faults do.
  const shownText = JSON.stringify([...shown]);
  const faults = useMemo(() => new Map<FieldId, string>(JSON.parse(shownText)), [shownText]);

  useLayoutEffect(() => {
    const { value } = written;
    onFilled({
      text: value && writeJson(value),
      complete: written.faults.size === 0,
      faultsShown: faults.size,
    });
    return () => onFilled(undefined);
  }, [written, faults, onFilled]);

  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (attempts > 0 || refused) showFirstFault(frame.current!);
  }, [attempts, refused]);

  return (
    <div ref={frame}>
      <Faults value={faults}>
        <Form
          tagName="div"
          experimental_componentUpdateStrategy="shallow"
          schema={ENTRY}
          uiSchema={uiSchema}
          formData={entry}
          validator={NO_VALIDATOR}
          fields={FIELDS}
          templates={TEMPLATES}
          onChange={({ formData }) => onChange(formData as Entry)}
        />
      </Faults>
    </div>
  );
}

function layOut(schemaText: string | null, argumentsText: string | null | undefined, editing: boolean) {
  const original = argumentsText ? readJson(argumentsText) : undefined;
  const rule = rootRule(schemaText ? readJson(schemaText) : undefined, original);
  const label = editing ? "Arguments" : rule.title || "Answer";
  const start = original ? entryOfArguments(rule, original) : blankEntry(rule, true);
  return { rule, original, start, uiSchema: slotted({ rule, label, position: "whole", editing }) };
}

function showFirstFault(frame: HTMLElement) {
  const field = frame.querySelector(".form-fault")?.closest(".form-field");
  focusFirstControl(field, { preventScroll: true });
  field?.querySelector(".form-fault")?.scrollIntoView({ block: "center" });
}
