import { useEffect, useEffectEvent, useRef, useState, type KeyboardEvent } from "react";
import { useKey } from "../ui/keys";
import type { Filtering } from "./chosen";

const TYPING_MS = 200;

export function Search({ filtering: { chosen, choose } }: { filtering: Filtering }) {
  const words = chosen.q ?? "";
  const field = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState({ text: words, over: words });
  // The address also changes by itself, as with Back.
  if (typed.over !== words) setTyped({ text: typed.text.trim() === words ? typed.text : words, over: words });
  const setText = (text: string) => setTyped({ text, over: words });

  const search = useEffectEvent((q: string) => q === words || choose({ q }, { replace: Boolean(words) }));
  useEffect(() => {
    const pause = setTimeout(() => search(typed.text.trim()), TYPING_MS);
    return () => clearTimeout(pause);
  }, [typed.text]);
  useKey("/", () => field.current?.focus());

  /** Enter keeps the search and Esc drops it. Both hand the keyboard back to the list. */
  function leave({ key, nativeEvent }: KeyboardEvent) {
    if (nativeEvent.isComposing) return;
    if (key === "Escape") setText("");
    if (key === "Escape" || key === "Enter") field.current?.blur();
  }

  return (
    <input
      ref={field}
      type="search"
      aria-label="Search"
      placeholder="Search"
      value={typed.text}
      onChange={({ target }) => setText(target.value)}
      onKeyDown={leave}
    />
  );
}
