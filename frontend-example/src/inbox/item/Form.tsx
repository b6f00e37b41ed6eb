import { lazy } from "../ui/lazy";
import { Loading } from "../ui/states";
import type { Answering } from "./answering";
import { readJson } from "./json";
import { JsonTree } from "./JsonTree";

const SchemaForm = lazy(() => import("../form/SchemaForm"), FieldsNotLoaded);

/** A question's form, or the pending edit. */
export function Form({ answering }: { answering: Answering }) {
  const { form, draft, setDraft } = answering;
  if (!form) return null;
  const { schemaText, edit, onFilled, attempts, refused } = form;
  return (
    <div className="card item-form" data-answer>
      <SchemaForm
        {...{ schemaText, edit, onFilled, attempts, refused }}
        entry={draft.form}
        onChange={(entry) => setDraft({ ...draft, form: entry })}
      />
    </div>
  );
}

/** Only a reload fetches a script again, since browsers remember one that failed. */
function FieldsNotLoaded({ failed }: { failed: boolean }) {
  if (!failed) return <Loading />;
  return (
    <div className="row spread" role="alert">
      The fields did not load. What you have typed is kept.
      <button type="button" onClick={() => location.reload()}>
        Reload
      </button>
    </div>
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
