import { useEffect, useEffectEvent } from "react";

/**
 * A one-key shortcut. It rests while someone types or a dialog is open, and unless `repeats` is set,
 * a key that is held down counts once.
 */
export function useKey(key: string, action: () => void, { repeats = false } = {}) {
  const pressed = useEffectEvent((event: KeyboardEvent) => {
    const typing = event.target instanceof Element && event.target.closest("input, textarea, select");
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (event.key.toLowerCase() !== key.toLowerCase() || typing || modified) return;
    if (document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (repeats || !event.repeat) action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => pressed(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
