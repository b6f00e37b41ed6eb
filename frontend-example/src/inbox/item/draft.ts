import { useViewer } from "../api/viewer";
import type { Entry } from "../form/entries";
import { useKept } from "../ui/kept";

/** What someone has typed or picked, and not yet sent. */
export type Draft = {
  /** A reply, or the reason for a denial. */
  text?: string;
  /** What goes with an approval. It is kept apart, so that a reason to deny never does. */
  note?: string;
  option?: string;
  editing?: boolean;
  /** A form or an edit, once it has been touched. */
  form?: Entry;
};

/** An earlier inbox stored a form or an edit as `fields`. Such an edit is still pending, but starts afresh. */
type Stored = Draft & { fields?: unknown };

/** A draft that survives leaving its item and reloading the page. */
export function useDraft(itemId: string) {
  const [stored, keep] = useKept<Stored>(`${useViewer().id}:${itemId}`, "tab");
  const { fields, ...rest } = stored ?? {};
  const draft: Draft = fields ? { ...rest, editing: true } : rest;
  return [draft, (next: Draft) => keep(Object.values(next).some(Boolean) ? next : undefined)] as const;
}
