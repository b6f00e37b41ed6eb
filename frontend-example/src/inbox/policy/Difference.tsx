import { diffArrays } from "diff";
import { useMemo } from "react";
import { counted } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { withPlainLineEnds } from "./draft";

export const COMPARING_MS = 500;
const CONTEXT = 3;

/** `number` counts in the later text, and for a removed line in the earlier one. */
type Line = { kind: "added" | "removed" | "same" | "skipped"; number: number; text: string };

const MARKS = { added: ["+", "Added"], removed: ["−", "Removed"], same: [], skipped: [] } as const;

/** The lines that differ between two texts, with a few around them. */
export function Difference({ before, after }: { before: string; after: string }) {
  const lines = useMemo(() => compare(linesOf(before), linesOf(after)), [before, after]);
  if (!lines.some(({ kind }) => MARKS[kind][0])) return <p className="muted">No line differs.</p>;
  return (
    <ol className="policy-difference" aria-label="Changed lines">
      {lines.map(({ kind, number, text }) => (
        <li key={`${kind} ${number}`} className={kind}>
          <span>{kind !== "skipped" && number}</span>
          <span aria-hidden>{MARKS[kind][0]}</span>
          <span className="for-readers">{MARKS[kind][1]}</span>
          <code>
            <Plain exact>{text}</Plain>
          </code>
        </li>
      ))}
    </ol>
  );
}

function linesOf(source: string): string[] {
  return source ? withPlainLineEnds(source).replace(/\n$/, "").split("\n") : [];
}

function compare(before: string[], after: string[]): Line[] {
  // Two long texts with little in common take too long, and are shown whole.
  const parts = diffArrays(before, after, { timeout: COMPARING_MS }) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  const next = { before: 1, after: 1 };
  return parts.flatMap(({ value, added, removed }, index): Line[] => {
    const kind = added ? "added" : removed ? "removed" : "same";
    const first = removed ? next.before : next.after;
    if (!added) next.before += value.length;
    if (!removed) next.after += value.length;
    const lines = value.map((text, offset): Line => ({ kind, number: first + offset, text }));

    const head = index === 0 ? 0 : CONTEXT;
    const skipped = lines.length - head - (index === parts.length - 1 ? 0 : CONTEXT);
    if (kind !== "same" || skipped < 2) return lines;
    return lines.toSpliced(head, skipped, {
      kind: "skipped",
      number: first,
      text: counted(skipped, "unchanged line"),
    });
  });
}
