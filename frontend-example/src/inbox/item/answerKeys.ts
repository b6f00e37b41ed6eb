import { useEffect, useEffectEvent } from "react";

/**
 * Ctrl+Enter or ⌘+Enter calls `send`, and Esc leaves a field of the answer. Those fields are within an element
 * marked `data-answer`. Any other field, a link and a dialog have their own use for the keys.
 */
export function useAnswerKeys(send: () => void) {
  const pressed = useEffectEvent((event: KeyboardEvent) => {
    const { target, key } = event;
    if (!(target instanceof HTMLElement) || event.isComposing || event.repeat) return;
    const own = target.closest("[data-answer]");
    if (key === "Escape" && own && target.matches("input, textarea, select")) {
      target.blur();
      event.stopPropagation(); // Shortcuts work in a radio button, and Esc would also close the item.
    }
    if (key !== "Enter" || !(event.ctrlKey || event.metaKey) || document.querySelector("dialog[open]"))
      return;
    if (!own && target.closest("input, textarea, select, a")) return;
    event.preventDefault();
    send();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => pressed(event);
    addEventListener("keydown", listener, { capture: true });
    return () => removeEventListener("keydown", listener, { capture: true });
  }, []);
}
