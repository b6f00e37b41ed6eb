import { createStore } from "holdhub-client";
import { useEffect, useState } from "react";
import { useLocation } from "wouter";
import { useKey } from "../ui/keys";
import { useAddress } from "./address";

/** Where the item that was open last stands. `gone` says that it has left the list, as an answered one does. */
export type Neighbours = { previous?: string; next?: string; first?: string; gone?: boolean };

export const neighbours = createStore<Neighbours>({});

export function rowId(itemId: string): string {
  return `row-${itemId}`;
}

/** Moving between items replaces the address, so that Back leads to the list. */
export function useOpening() {
  const { openId, itemAt } = useAddress();
  const [, navigate] = useLocation();
  return (id: string | undefined) => {
    if (id) navigate(itemAt(id), { replace: Boolean(openId) });
  };
}

type Place = { id?: string; above: string[]; awaited?: boolean };

/**
 * `j` and `k` open the neighbours of the item that was open last, even once it has left the list.
 * The `abandoned` come last, since nothing waits for them. At the end, `j` calls `onEnd`.
 */
export function useStepping(ids: string[], abandoned: string[], onEnd?: () => void) {
  const { openId } = useAddress();
  const open = useOpening();
  const [place, setPlace] = useState<Place>({ above: [] });

  const id = openId ?? place.id;
  // One that is abandoned while it is being read must not take the reader to the end.
  const all = [...ids, ...abandoned.filter((other) => !(place.awaited && other === place.id))];
  const at = all.indexOf(id ?? "");
  if (at >= 0 && (id !== place.id || at !== place.above.length || all[at - 1] !== place.above.at(-1)))
    setPlace({ id, above: all.slice(0, at), awaited: at < ids.length });

  const listed = new Set(all);
  const before = at >= 0 ? at - 1 : all.indexOf(place.above.findLast((other) => listed.has(other)) ?? "");
  const [previous, next] = [all[before], all[at >= 0 ? at + 1 : before + 1]];
  const [first, gone] = [ids[0], at < 0];
  useEffect(() => {
    neighbours.set({ previous, next, first, gone });
    return () => neighbours.set({});
  }, [previous, next, first, gone]);

  useEffect(() => {
    const row = document.getElementById(rowId(id ?? ""));
    row?.scrollIntoView({ block: "nearest" });
    if (!openId) row?.focus({ preventScroll: true });
  }, [id, openId]);

  // At an end of the list, there is still the item that was closed to go back to.
  const closed = !gone && !openId ? id : undefined;
  useKey("j", () => ((next ?? closed) ? open(next ?? closed) : onEnd?.()), { repeats: true });
  useKey("k", () => open(previous ?? (gone ? all[0] : closed)), { repeats: true });
}
