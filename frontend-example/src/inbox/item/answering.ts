import { useMemo, useState } from "react";
import { detailsOf } from "../api/hub";
import {
  ItemAnswerDocument,
  type Decision,
  type ItemDetailFragment,
  type StandingInput,
} from "../api/generated";
import { useLive } from "../api/live";
import { useAction } from "../api/requests";
import type { HubFault } from "../form/faults";
import type { Filled } from "../form/SchemaForm";
import { useArmed } from "../ui/armed";
import { changesBetween } from "./difference";
import { useDraft, type Draft } from "./draft";

export type Answering = ReturnType<typeof useAnswering>;

/** One person's attempt to answer an item that is on screen. */
export function useAnswering(item: ItemDetailFragment, current: boolean) {
  const [draft, keepDraft] = useDraft(item.id);
  const { run, busy, error } = useAction(ItemAnswerDocument, { what: "answer", itemId: item.id });
  const [sent, setSent] = useState(false);
  const [changedSinceSending, setChangedSinceSending] = useState(false);
  const form = useForm(item, draft, error);
  const online = useLive().online && current;
  const armed = useArmed(online);
  const refusal = detailsOf(error);
  const late = refusal.code === "already_answered" || refusal.abandoned === true;
  const ready = armed && !busy && !sent && !late;

  function setDraft(next: Draft) {
    keepDraft(next);
    setChangedSinceSending(true);
  }

  async function send(decision: Decision, standing?: StandingInput) {
    if (!ready) return;
    const withForm = form && decision !== "DENY";
    const filled = withForm ? form.attempt() : undefined;
    if (withForm && !filled) return;
    const words = { text: draft.text?.trim() || null, option: draft.option };
    const said = {
      APPROVE: { text: draft.note?.trim() || null, argumentsText: filled, standing },
      DENY: words,
      REPLY: { ...words, dataText: filled },
    };
    setChangedSinceSending(false);
    if (!(await run({ input: { itemId: item.id, decision, ...said[decision] } }))) return;
    setSent(true);
    keepDraft({});
  }

  // Faults are shown beside their fields. Any other refusal goes once the person changes their answer.
  const shownError = refusal.faults || (changedSinceSending && !late) ? undefined : error;
  return { draft, setDraft, form, send, ready, online, late, error: shownError };
}

/**
 * The question's form, or the pending edit. Its value comes only from the fields on screen, through `onFilled`.
 * So if their script has not loaded, there is nothing to send.
 */
function useForm({ kind, schemaText, argumentsText }: ItemDetailFragment, draft: Draft, error?: Error) {
  const question = kind === "QUESTION";
  const [filled, onFilled] = useState<Filled>();
  const [attempts, setAttempts] = useState({ count: 0, text: "" });
  const faults = detailsOf(error).faults as HubFault[] | undefined;
  const refused = useMemo(() => faults && { text: attempts.text, faults }, [faults, attempts.text]);
  const edited = question ? undefined : filled?.text;
  const changes = useMemo(
    () => (edited ? changesBetween(argumentsText, edited) : []),
    [argumentsText, edited],
  );

  /** The JSON text to send. If there is none, the form points out what is missing. */
  function attempt(): string | undefined {
    const text = filled?.complete ? filled.text : undefined;
    setAttempts({ count: attempts.count + 1, text: text ?? attempts.text });
    return text;
  }

  if (!(question ? schemaText : draft.editing)) return undefined;
  const edit = question ? undefined : { argumentsText };
  return { schemaText, edit, filled, onFilled, attempt, attempts: attempts.count, refused, changes };
}
