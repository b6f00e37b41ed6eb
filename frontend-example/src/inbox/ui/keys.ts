import { useEffectEvent, useLayoutEffect } from "react";

const SHORTCUTS = ["j", "k", "a", "d", "r", "x", "/", "?"] as const;
const TYPING_MS = 1_500;

// A field vanishes when someone else settles its item, and the rest of the sentence must not run as shortcuts.
// So any other character but Space, which scrolls, starts typing. That disables shortcuts until it stops.
let typingUntil = 0;

addEventListener("pointerdown", () => (typingUntil = 0), { capture: true });
addEventListener(
  "keydown",
  (event) => {
    const key = event.key?.toLowerCase() ?? ""; // Autofill sends events with no key.
    const shortcut = SHORTCUTS.some((known) => known === key);
    const sends = key === "enter" && (event.ctrlKey || event.metaKey || !inField(event));
    if (sends || key === "escape" || key === "tab") typingUntil = 0;
    else if (inField(event) || typing(event) || (/^\S$/.test(key) && !shortcut && !modified(event)))
      typingUntil = event.timeStamp + TYPING_MS;
  },
  { capture: true },
);

/**
 * A one-key shortcut. It is disabled while someone types or a dialog is open, and unless `repeats` is set,
 * a key that is held down counts once. With `first`, it takes the key from any other shortcut.
 */
export function useKey(
  key: (typeof SHORTCUTS)[number] | "Escape",
  action: () => void,
  { repeats = false, first = false } = {},
) {
  const pressed = useEffectEvent((event: KeyboardEvent) => {
    if (event.key?.toLowerCase() !== key.toLowerCase() || modified(event)) return;
    if (inField(event) || typing(event) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (first) event.stopPropagation();
    if (repeats || !event.repeat) action();
  });
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => pressed(event);
    addEventListener("keydown", listener, { capture: first });
    return () => removeEventListener("keydown", listener, { capture: first });
  }, [first]);
}

function typing(event: KeyboardEvent): boolean {
  return event.timeStamp < typingUntil;
}

function inField({ target }: KeyboardEvent): boolean {
  const fields = "textarea, select, [contenteditable], input:not([type=radio], [type=checkbox])";
  return target instanceof Element && target.matches(fields);
}

function modified(event: KeyboardEvent): boolean {
  return event.ctrlKey || event.metaKey || event.altKey;
}
