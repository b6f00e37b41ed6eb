import { useState } from "react";
import { useViewer } from "../api/viewer";
import type { Typed } from "../form/filling";

/** What someone has typed or picked, and not yet sent. An edit is pending for as long as there are `fields`. */
export type Draft = { text?: string; option?: string; fields?: Typed };

/** A draft that survives leaving its item and reloading the page. */
export function useDraft(itemId: string) {
  const key = `draft:${useViewer().id}:${itemId}`;
  const [draft, setDraft] = useState(() => load(key));

  function keep(next: Draft) {
    setDraft(next);
    try {
      if (next.text || next.option || next.fields) sessionStorage.setItem(key, JSON.stringify(next));
      else sessionStorage.removeItem(key);
    } catch {
      // Storage is full or forbidden. The draft still lasts while the item is on screen.
    }
  }
  return [draft, keep] as const;
}

function load(key: string): Draft {
  try {
    return JSON.parse(sessionStorage.getItem(key) ?? "{}") as Draft;
  } catch {
    return {};
  }
}
