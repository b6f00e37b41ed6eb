import { type KeyboardEvent, memo, useEffect, useRef, useState } from "react";
import { amount } from "../ui/amounts";
import { Plain } from "../ui/Plain";
import "./json.css";

/** A value with more characters than this takes too long to lay out at once. */
export const LONG = 20_000;

const PART = 4_000;
const PHONE_COLUMNS = 30;
const SURROGATE_PAIR = /[\u{10000}-\u{10ffff}]/gu;

/** All of a long value, in a box that scrolls, so that whatever follows it stays within reach. */
export const LongValue = memo(function LongValue({ text, quoted }: { text: string; quoted?: boolean }) {
  const label = `${amount(text.replaceAll(SURROGATE_PAIR, "_").length)} characters`;
  return (
    <div className="json-long">
      <small>{label}. Scroll to read them all.</small>
      {/* oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex, jsx-a11y/no-noninteractive-element-interactions -- The keyboard has to scroll it. */}
      <section tabIndex={0} aria-label={label} onKeyDown={jump}>
        {partsOf(quoted ? `"${text}"` : text).map(([start, part]) => (
          <Part key={start} text={part} />
        ))}
      </section>
    </div>
  );
});

/** Chromium animates Home and End, and on a busy machine it can drop the animation while parts change height. */
function jump(event: KeyboardEvent<HTMLElement>) {
  if (event.key !== "Home" && event.key !== "End") return;
  event.preventDefault();
  event.currentTarget.scrollTop = event.key === "End" ? event.currentTarget.scrollHeight : 0;
}

/** Cut after a line where there is one, and never within a character. */
function partsOf(text: string): [start: number, part: string][] {
  const parts: [number, string][] = [];
  for (let start = 0; start < text.length;) {
    let end = start + PART;
    if (end < text.length) {
      const line = text.slice(start, end).lastIndexOf("\n") + 1;
      if (line > PART / 2) end = start + line;
      else if (text.codePointAt(end - 1)! > 0xffff) end += 1;
    }
    parts.push([start, text.slice(start, end)]);
    start = end;
  }
  return parts;
}

/**
 * Hidden characters are marked once a part comes into view, since that can take an element for each.
 * Until then the browser can search its text, and does not paint it.
 */
function Part({ text }: { text: string }) {
  const element = useRef<HTMLElement>(null);
  const [seen, setSeen] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => {
      if (entries.some((entry) => entry.isIntersecting)) setSeen(true);
    });
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);

  // Too high a guess, because with one too low the End key would stop short of the end.
  const lines = text.split("\n").length + Math.ceil(text.length / PHONE_COLUMNS);
  return (
    <code
      ref={element}
      className={seen ? undefined : "unseen"}
      style={{ containIntrinsicBlockSize: `auto ${lines}lh` }}
    >
      {seen ? <Plain exact>{text}</Plain> : text}
    </code>
  );
}
