const BEAT_MS = 500;
const ASLEEP_MS = 10_000;
const HIDDEN_ASLEEP_MS = 70_000; // Browsers run a hidden tab's timers as seldom as once a minute.

const now = () => ({ at: Date.now(), hidden: globalThis.document?.hidden === true });

/** Timers stop while a laptop sleeps, and its connections may have died with no event. */
export function onWaking(listener: () => void): () => void {
  let last = now();
  const beat = setInterval(() => {
    const [before, after] = [last, (last = now())];
    if (after.at - before.at > (before.hidden || after.hidden ? HIDDEN_ASLEEP_MS : ASLEEP_MS)) listener();
  }, BEAT_MS);
  return () => clearInterval(beat);
}

/** For an event of the browser's window. Node has none. */
export function onWindow(type: string, listener: () => void): () => void {
  globalThis.addEventListener?.(type, listener);
  return () => globalThis.removeEventListener?.(type, listener);
}
