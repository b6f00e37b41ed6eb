import { useCallback, useRef } from "react";

type Place = { row: string; top: number };

const places = new Map<string, Place>();
let wentBack = false;

addEventListener("popstate", () => (wentBack = true));
// The router tells of its own moves with these events.
for (const move of ["pushState", "replaceState"]) addEventListener(move, () => (wentBack = false));

/**
 * Back returns to the row that was at the top of a list. `ref` goes on an element around the rows, each of
 * which has its id in `data-row`, inside a box that scrolls and has `data-scrolls`.
 */
export function useReadingPlace(key: string) {
  const box = useRef<Element>(null);

  const ref = useCallback(
    (list: HTMLElement | null) => {
      if (!list) return undefined;
      const scrolling = (box.current = list.closest("[data-scrolls]")!);
      const rows = () => [...list.querySelectorAll<HTMLElement>("[data-row]")];

      const left = wentBack ? places.get(key) : undefined;
      const again = rows().find((row) => row.dataset.row === left?.row);
      if (left && again) scrolling.scrollBy(0, topOf(again) - left.top);

      return () => {
        const row = rows().find((each) => topOf(each) >= topOf(scrolling));
        if (row && scrolling.scrollTop > 0) places.set(key, { row: row.dataset.row!, top: topOf(row) });
        else places.delete(key);
        box.current = null;
      };
    },
    [key],
  );
  return { ref, isScrolled: () => Boolean(box.current?.scrollTop) };
}

function topOf(element: Element): number {
  return element.getBoundingClientRect().top;
}
