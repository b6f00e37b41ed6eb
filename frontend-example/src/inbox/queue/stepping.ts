import { useEffect, useRef } from "react";
import { useLocation } from "wouter";
import { useKey } from "../ui/keys";
import { useAddress } from "./address";

export function rowId(itemId: string): string {
  return `row-${itemId}`;
}

/** `j` and `k` open the neighbours of the item that was open last, even once it has left the list. */
export function useStepping(ids: string[]) {
  const { openId, itemAt } = useAddress();
  const [, navigate] = useLocation();
  const place = useRef<{ id?: string; above: string[] }>({ above: [] });

  useEffect(() => {
    const id = openId ?? place.current.id;
    if (id && ids.includes(id)) place.current = { id, above: ids.slice(0, ids.indexOf(id)) };
  });
  useEffect(() => {
    if (!openId && place.current.id) focusRow(place.current.id);
  }, [openId]);

  function step(by: 1 | -1) {
    const { id, above } = place.current;
    const before = ids.indexOf(above.findLast((other) => ids.includes(other)) ?? "");
    const listed = id !== undefined && ids.includes(id);
    const target = ids[listed ? ids.indexOf(id) + by : by > 0 ? before + 1 : Math.max(before, 0)];
    // At an end of the list, there is still the item that was closed to go back to.
    const next = target ?? (listed && !openId ? id : undefined);
    if (!next) return;
    navigate(itemAt(next), { replace: Boolean(openId) });
    focusRow(next);
  }
  useKey("j", () => step(1), { repeats: true });
  useKey("k", () => step(-1), { repeats: true });
}

function focusRow(itemId: string) {
  const row = document.getElementById(rowId(itemId));
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}
