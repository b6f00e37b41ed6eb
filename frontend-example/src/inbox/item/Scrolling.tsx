import { useEffect, useRef, type ReactNode } from "react";
import "./scrolling.css";

/** The part of an item that scrolls. The answer's bar is outside it, or each page would skip what the bar covers. */
export function Scrolling({ children }: { children: ReactNode }) {
  const box = useRef<HTMLDivElement>(null);
  // The keys scroll what has the focus. It is taken only from the pane that held it while the item loaded.
  useEffect(() => {
    if (document.activeElement?.contains(box.current)) box.current!.focus();
  }, []);
  return (
    // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex
    <div ref={box} className="item-scrolling" tabIndex={0}>
      <div className="item-content stack">{children}</div>
    </div>
  );
}
