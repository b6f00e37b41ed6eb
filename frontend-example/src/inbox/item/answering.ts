import { useEffect, useState } from "react";
import { codeOf } from "../api/client";
import { ItemAnswerDocument, type Decision } from "../api/generated";
import { useLive } from "../api/live";
import { useAction } from "../api/requests";
import { useDraft } from "./draft";

// Longer than a double tap, and shorter than anyone takes to read an item.
const ARMING_MS = 400;

export type Answering = ReturnType<typeof useAnswering>;

/** One person's attempt to answer an item that is on screen. */
export function useAnswering(itemId: string, current: boolean) {
  const [draft, setDraft] = useDraft(itemId);
  const { run, busy, error } = useAction(ItemAnswerDocument);
  const [sent, setSent] = useState(false);
  const online = useLive().online && current;
  const armed = useArmed(online);
  const late = codeOf(error) === "already_answered";
  const ready = armed && !busy && !sent && !late;

  async function send(decision: Decision) {
    if (!ready) return;
    const said = decision === "APPROVE" ? {} : { text: draft.text?.trim() || null, option: draft.option };
    if (!(await run({ input: { itemId, decision, ...said } }))) return;
    setSent(true);
    setDraft({});
  }
  return { draft, setDraft, send, ready, online, late, error };
}

/** True once `wanted` has held for a moment, so a tap or key meant for what was there before does nothing. */
function useArmed(wanted: boolean): boolean {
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
