import { useEffect, useState } from "react";
import { hub } from "../api/hub";
import { PushLookingDocument } from "../api/generated";

const IDLE_MS = 120_000;
const USES = ["pointerdown", "pointermove", "keydown", "wheel", "focus"];

/** Whether the inbox is visible, focused and in use. While it is, the hub is told, and suppresses pushes. */
export function useLooking(): boolean {
  const [looking, setLooking] = useState(false);
  useEffect(() => watch(setLooking), []);
  // Separate from the badge's subscription, which would lose its count on each restart.
  useEffect(() => (looking ? hub.watch(PushLookingDocument, {}).subscribe(() => {}) : undefined), [looking]);
  return looking;
}

function watch(report: (looking: boolean) => void): () => void {
  let usedAt = Date.now();
  const judge = () => report(!document.hidden && document.hasFocus() && Date.now() - usedAt < IDLE_MS);
  function used() {
    usedAt = Date.now();
    judge();
  }

  const listening = new AbortController();
  const { signal } = listening;
  for (const use of USES) addEventListener(use, used, { signal, passive: true });
  addEventListener("blur", judge, { signal });
  document.addEventListener("visibilitychange", judge, { signal });
  // One long timer would stop while a laptop sleeps.
  const beat = setInterval(judge, 1_000);
  const unsubscribe = hub.status.subscribe(judge); // On waking, the socket may be back before the next tick.
  judge();
  return () => {
    listening.abort();
    clearInterval(beat);
    unsubscribe();
  };
}
