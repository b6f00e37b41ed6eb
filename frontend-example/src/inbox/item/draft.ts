import { useViewer } from "../api/viewer";
import type { Typed } from "../form/filling";
import { useKept } from "../ui/kept";

/** What someone has typed or picked, and not yet sent. An edit is pending for as long as there are `fields`. */
export type Draft = { text?: string; option?: string; fields?: Typed };

const NOTHING: Draft = {};

/** A draft that survives leaving its item and reloading the page. */
export function useDraft(itemId: string) {
  const [draft = NOTHING, keep] = useKept<Draft>(`${useViewer().id}:${itemId}`, "tab");
  return [draft, (next: Draft) => keep(next.text || next.option || next.fields ? next : undefined)] as const;
}
