import { useEffect, useRef } from "react";
import { FormField } from "../form/FormField";
import type { Answering } from "./answering";
import { readJson } from "./json";
import { JsonTree } from "./JsonTree";

/** The fields of an edit or a question. They are in no <form>, so Enter in one of them sends nothing. */
export function Form({ answering }: { answering: Answering }) {
  const { form, draft, setDraft, faults } = answering;
  const card = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (faults) card.current?.querySelector(".form-fault")?.scrollIntoView({ block: "center" });
  }, [faults]);

  return (
    form && (
      <div ref={card} className="card item-form">
        <FormField
          field={form.layout}
          typed={draft.fields ?? {}}
          faults={[...form.faults, ...(faults ?? [])]}
          onChange={(fields) => setDraft({ ...draft, fields })}
        />
      </div>
    )
  );
}

export function FilledForm({ dataText }: { dataText: string }) {
  return (
    <section className="card stack item-form" aria-label="The filled form">
      <h2>The filled form</h2>
      <JsonTree json={readJson(dataText)} />
    </section>
  );
}
