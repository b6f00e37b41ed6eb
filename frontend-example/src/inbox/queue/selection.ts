import { useRef, useState } from "react";
import type { Item } from "./items";

export type Selection = ReturnType<typeof useSelection>;

/** The rows that are ticked, of `listed` in the order of the screen. What arrives later is never among them. */
export function useSelection(listed: Item[]) {
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const last = useRef<string>(undefined);
  const selectable = listed.filter((item) => item.canAnswer);

  function set(ids: string[], on: boolean) {
    const changed = new Set(ids);
    setTicked((old) => new Set(on ? [...old, ...changed] : [...old].filter((id) => !changed.has(id))));
  }

  /** With `range`, the rows since the one before change with it. */
  function toggle(id: string, range = false) {
    const ids = selectable.map((item) => item.id);
    const [from, to] = [ids.indexOf(last.current ?? id), ids.indexOf(id)];
    if (to < 0) return;
    set(range && from >= 0 ? ids.slice(Math.min(from, to), Math.max(from, to) + 1) : [id], !ticked.has(id));
    last.current = id;
  }

  return {
    selectable,
    selected: selectable.filter(({ id }) => ticked.has(id)),
    has: (id: string) => ticked.has(id),
    toggle,
    set: (items: Item[], on: boolean) => set(idsOf(items), on),
    clear: () => setTicked(new Set()),
  };
}

export function idsOf(items: Item[]): string[] {
  return items.map(({ id }) => id);
}
