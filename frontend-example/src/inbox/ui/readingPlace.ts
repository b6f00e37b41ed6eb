import { useCallback, useRef } from "react";

/** A row, and how far below the top of its box it shows. */
type Place = { row: string; top: number };

const places = new Map<string, Place>();
let wentBack = false;

addEventListener("popstate", () => (wentBack = true));
// The router tells of its own moves with these events.
for (const move of ["pushState", "replaceState"]) addEventListener(move, () => (wentBack = false));

/**
 * Back returns to the row that was at the top of a list, and new rows above do not move it. `ref` goes on an
 * element around the rows, each of which has its id in `data-row`, inside a box that scrolls and has `data-scrolls`.
 */
export function useReadingPlace(key: string) {
  const box = useRef<Element>(null);

  const ref = useCallback(
    (list: HTMLElement | null) => {
      if (!list) return undefined;
      const scrolling = (box.current = list.closest("[data-scrolls]")!);

      const left = wentBack ? places.get(key) : undefined;
      const again = rowsOf(list).find((row) => row.dataset.row === left?.row);
      if (left && again) scrolling.scrollBy(0, topIn(scrolling, again) - left.top);
      const stopAnchoring = anchor(list, scrolling);

      return () => {
        stopAnchoring();
        const row = rowsOf(list).find((each) => topIn(scrolling, each) >= 0);
        if (row && scrolling.scrollTop > 0)
          places.set(key, { row: row.dataset.row!, top: topIn(scrolling, row) });
        else places.delete(key);
        box.current = null;
      };
    },
    [key],
  );
  return { ref, isScrolled: () => Boolean(box.current?.scrollTop) };
}

/**
 * Keeps the row at the top edge still when the rows above it change. Not every browser does that by itself, and
 * Chromium can fail to just after Back. If the browser or a script has scrolled with the change, that stands.
 */
function anchor(list: Element, box: Element): () => void {
  let noted: { row: Element; top: number; scrollTop: number } | undefined;
  function note() {
    const row = rowsOf(list).findLast((each) => topIn(box, each) < 0);
    noted = row && { row, top: topIn(box, row), scrollTop: box.scrollTop };
  }
  const changes = new MutationObserver(() => {
    if (noted?.row.isConnected && box.scrollTop === noted.scrollTop)
      box.scrollBy(0, Math.round(topIn(box, noted.row) - noted.top));
    note();
  });
  note();
  changes.observe(list, { childList: true, subtree: true });
  box.addEventListener("scroll", note);
  return () => {
    changes.disconnect();
    box.removeEventListener("scroll", note);
  };
}

function rowsOf(list: Element): HTMLElement[] {
  return [...list.querySelectorAll<HTMLElement>("[data-row]")];
}

function topIn(outer: Element, inner: Element): number {
  return inner.getBoundingClientRect().top - outer.getBoundingClientRect().top;
}
