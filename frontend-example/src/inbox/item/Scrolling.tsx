import { useEffect, useRef, type ReactNode } from "react";
import "./scrolling.css";

const SCROLLING_KEYS = new Set([" ", "ArrowUp", "ArrowDown", "PageUp", "PageDown"]);

/** The part of an item that scrolls. The answer's bar is outside it, or each page would skip what the bar covers. */
export function Scrolling({ children }: { children: ReactNode }) {
  const box = useRef<HTMLDivElement>(null);
  // The keys scroll what has the focus. It is taken only from the pane that held it while the item loaded.
  useEffect(() => {
    if (document.activeElement?.contains(box.current)) box.current!.focus();
  }, []);
  useEffect(() => {
    const listener = (event: KeyboardEvent) => {
      if (isForItem(event)) box.current!.focus({ preventScroll: true });
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
  return (
    // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex
    <div ref={box} className="item-scrolling" tabIndex={0}>
      <div className="item-content stack">{children}</div>
    </div>
  );
}

/** Leaving a field or clicking in the list moves the focus to where these keys would not scroll the item. */
function isForItem({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  if (!SCROLLING_KEYS.has(key) || ctrlKey || metaKey || altKey || !(target instanceof Element)) return false;
  if (target.closest("dialog, .item-scrolling")) return false;
  return target.matches(key === " " ? "body, a" : "body, a, button, [type=checkbox]");
}
