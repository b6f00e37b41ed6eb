import { useEffect, useMemo, useState } from "react";
import { detailsOf } from "../api/hub";
import {
  ItemAnswerDocument,
  type Decision,
  type ItemDetailFragment,
  type StandingInput,
} from "../api/generated";
import { useLive } from "../api/live";
import { useAction } from "../api/requests";
import { fill, type Fault, type Typed } from "../form/filling";
import { layOut } from "../form/layout";
import { useDraft } from "./draft";
import { readJson, writeJson } from "./json";

// Longer than a double tap, and shorter than anyone takes to read an item.
const ARMING_MS = 400;

export type Answering = ReturnType<typeof useAnswering>;

/** One person's attempt to answer an item that is on screen. */
export function useAnswering(item: ItemDetailFragment, current: boolean) {
  const [draft, setDraft] = useDraft(item.id);
  const form = useForm(item, draft.fields);
  const { run, busy, error } = useAction(ItemAnswerDocument);
  const [sent, setSent] = useState(false);
  const online = useLive().online && current;
  const armed = useArmed(online);
  const refusal = detailsOf(error);
  const late = refusal.code === "already_answered" || refusal.abandoned === true;
  const faults = refusal.faults as Fault[] | undefined;
  const ready = armed && !busy && !sent && !late;

  async function send(decision: Decision, standing?: StandingInput) {
    if (!ready) return;
    if (form && !form.text && decision !== "DENY") return;
    const words = { text: draft.text?.trim() || null, option: draft.option };
    const said = {
      APPROVE: { argumentsText: form?.text, standing },
      DENY: words,
      REPLY: { ...words, dataText: form?.text },
    };
    if (!(await run({ input: { itemId: item.id, decision, ...said[decision] } }))) return;
    setSent(true);
    setDraft({});
  }
  return { draft, setDraft, form, send, ready, online, late, error, faults };
}

/** The question's form, or the pending edit. It has `text` once every field can be read. */
function useForm({ kind, schemaText, argumentsText }: ItemDetailFragment, typed?: Typed) {
  const question = kind === "QUESTION";
  const wanted = Boolean(question ? schemaText : typed);
  const layout = useMemo(() => {
    if (!wanted) return undefined;
    const schema = schemaText ? readJson(schemaText) : undefined;
    return question
      ? layOut("Answer", schema)
      : layOut("Arguments", schema, argumentsText ? readJson(argumentsText) : undefined);
  }, [wanted, question, schemaText, argumentsText]);
  if (!layout) return undefined;
  const { value, faults } = fill(layout, typed ?? {});
  return { layout, faults, text: value && faults.length === 0 ? writeJson(value) : undefined };
}

/** True once `wanted` has been true for a moment, so input meant for the previous screen does nothing. */
export function useArmed(wanted: boolean): boolean {
  const [armed, setArmed] = useState(false);
  useEffect(() => {
    if (!wanted) return undefined;
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => {
      clearTimeout(timer);
      setArmed(false);
    };
  }, [wanted]);
  return wanted && armed;
}
