import { Pencil, Undo2 } from "lucide-react";
import { flushSync } from "react-dom";
import type { ItemDetailFragment } from "../api/generated";
import type { Answering } from "./answering";
import { Call } from "./Call";
import { Changes } from "./Changes";
import { changesBetween } from "./difference";
import { Form } from "./Form";
import { isAnswerable } from "./state";

export const CHANGES_ID = "pending-changes";

/** The call that is asked for, with the edit that is pending, or else as it was edited and approved. */
export function Proposal({ item, answering }: { item: ItemDetailFragment; answering: Answering }) {
  const { tool, argumentsText, answer } = item;
  const { draft, setDraft, form } = answering;
  const editable = item.editable && isAnswerable(item);

  function toggleEdit() {
    flushSync(() => setDraft({ ...draft, editing: !form, form: undefined }));
    // After a long call the fields would open out of sight.
    const fields = document.querySelector(".item-form");
    const bar = document.querySelector(".item-bar");
    if (fields && bar && fields.getBoundingClientRect().top > bar.getBoundingClientRect().top)
      fields.scrollIntoView();
  }

  if (answer?.edited && answer.argumentsText)
    return (
      <>
        <Call tool={tool} argumentsText={answer.argumentsText} />
        <Changes changes={changesBetween(argumentsText, answer.argumentsText)} />
      </>
    );
  if (!tool && !argumentsText && !editable) return null;
  return (
    <>
      <Call tool={tool} argumentsText={argumentsText}>
        {editable && (
          <button type="button" className="quiet" onClick={toggleEdit}>
            {form ? <Undo2 /> : <Pencil />} {form ? "Discard edit" : "Edit"}
          </button>
        )}
      </Call>
      {editable && <Form answering={answering} />}
      {/* Below the fields, so that as it grows it neither covers nor moves them. */}
      {editable && form && form.changes.length > 0 && (
        <div id={CHANGES_ID}>
          <Changes changes={form.changes} />
        </div>
      )}
    </>
  );
}
