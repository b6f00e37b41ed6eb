import { diffArrays } from "diff";
import { byLine, runsOf, textOf, type Line, type Span } from "./spans";

// Comparing takes time by the length times the changes. Past these, the texts are shown as replaced whole.
const COMPARING_LINES = { maxEditLength: 2_000, timeout: 2_000 };
const MOST_CHANGED_WORDS = 600;
const MOST_CHARACTERS_BY_WORD = 100_000;
// With less than this in common, marks on the words would only be noise.
const LEAST_SHARE_KEPT = 0.25;

// Chinese and Japanese have no spaces, so each of their characters counts as a word.
const WORD = /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}_])+|[ \t]+|./gsu;

/** Every line of both texts. A removed one has its number in `before`, and any other its number in `after`. */
export function compare(before: string, after: string): Line[] {
  const [old, next] = [linesOf(before), linesOf(after)];
  const parts = diffArrays(old, next, COMPARING_LINES) ?? [
    { value: old, removed: true, added: false },
    { value: next, removed: false, added: true },
  ];
  const seen = { before: 0, after: 0 };
  const lines = parts.flatMap(({ value, added, removed }) =>
    value.map((text): Line => {
      if (!added) seen.before++;
      if (!removed) seen.after++;
      const kind = added ? "added" : removed ? "removed" : "same";
      return { kind, spans: [{ text }], number: removed ? seen.before : seen.after };
    }),
  );
  return withChangedWords(lines);
}

function linesOf(text: string): string[] {
  return text ? text.split("\n") : [];
}

/** Marks the words that differ wherever removed and added lines stand together. */
export function withChangedWords(lines: Line[]): Line[] {
  return runsOf(lines, ({ kind }) => kind === "added" || kind === "removed").flatMap((run) => {
    const removed = run.filter(({ kind }) => kind === "removed");
    const added = run.filter(({ kind }) => kind === "added");
    const marked = removed.length > 0 && added.length > 0 && compareWords(joined(removed), joined(added));
    if (!marked) return run;
    const spans = { removed: byLine(marked.before).toReversed(), added: byLine(marked.after).toReversed() };
    return run.map((line) => ({ ...line, spans: spans[line.kind as keyof typeof spans].pop()! }));
  });
}

function joined(lines: Line[]): string {
  return lines.map(textOf).join("\n");
}

function compareWords(before: string, after: string): { before: Span[]; after: Span[] } | undefined {
  if (before.length + after.length > MOST_CHARACTERS_BY_WORD) return undefined;
  const parts = diffArrays(before.match(WORD) ?? [], after.match(WORD) ?? [], {
    maxEditLength: MOST_CHANGED_WORDS,
  })?.map(({ value, ...part }) => ({ ...part, text: value.join("") }));
  if (!parts) return undefined;

  const kept = parts.filter((part) => !part.added && !part.removed).map(({ text }) => text.trim().length);
  const shorter = Math.min(before.trim().length, after.trim().length);
  if (kept.reduce((sum, length) => sum + length, 0) < LEAST_SHARE_KEPT * shorter) return undefined;

  const side = (own: "removed" | "added", other: "removed" | "added") =>
    parts
      .filter((part) => !part[other])
      .map((part) => ({ text: part.text, tone: part[own] ? "changed" : undefined }));
  return { before: side("removed", "added"), after: side("added", "removed") };
}
