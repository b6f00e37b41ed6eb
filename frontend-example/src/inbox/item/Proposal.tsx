import { Pencil, Undo2 } from "lucide-react";
import type { ItemDetailFragment } from "../api/generated";
import type { Answering } from "./answering";
import { Call } from "./Call";
import { Changes } from "./Changes";
import { changesBetween } from "./difference";
import { Form } from "./Form";
import { isAnswerable } from "./state";

/** The call that is asked for, with the edit that is pending, or else as it was edited and approved. */
export function Proposal({ item, answering }: { item: ItemDetailFragment; answering: Answering }) {
  const { tool, argumentsText, answer } = item;
  const { draft, setDraft, form } = answering;
  const editable = item.editable && isAnswerable(item);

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
          <button
            type="button"
            className="quiet"
            onClick={() => setDraft({ ...draft, fields: form ? undefined : {} })}
          >
            {form ? <Undo2 /> : <Pencil />} {form ? "Discard edit" : "Edit"}
          </button>
        )}
      </Call>
      {editable && <Form answering={answering} />}
    </>
  );
}
