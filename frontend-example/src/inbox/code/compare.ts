import { diffArrays, type ChangeObject } from "diff";
import { byLine, runsOf, textOf, type Line, type Span } from "./spans";

// Comparing takes time by the length times the changes. Past these, the texts are shown as replaced whole.
const COMPARING_LINES = { maxEditLength: 2_000, timeout: 2_000 };
const MOST_CHANGED_WORDS = 600;
const MOST_CHANGED_WORDS_IN_PIECE = 60;
const MOST_CHARACTERS_BY_WORD = 100_000;
// With less than this in common, marks on the words would only be noise.
const LEAST_SHARE_KEPT = 0.25;

// Chinese and Japanese have no spaces, so each of their characters counts as a word.
const WORD = /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}_])+|[ \t]+|./gsu;

/** Every line of both texts. A removed one has its number in `before`, and any other its number in `after`. */
export function compare(before: string, after: string): Line[] {
  const [old, next] = [linesOf(before), linesOf(after)];
  const parts = diffArrays(old, next, COMPARING_LINES) ?? replacedWhole(old, next);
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

function replacedWhole(old: string[], next: string[]): ChangeObject<string[]>[] {
  return [
    { value: old, count: old.length, removed: true, added: false },
    { value: next, count: next.length, removed: false, added: true },
  ];
}

function linesOf(text: string): string[] {
  return text ? text.split("\n") : [];
}

/** Marks the words that differ wherever removed and added lines stand together. */
export function withChangedWords(lines: Line[]): Line[] {
  return runsOf(lines, ({ kind }) => kind === "added" || kind === "removed").flatMap((run) => {
    const [old, next] = (["removed", "added"] as const).map((own) =>
      run.filter(({ kind }) => kind === own).map(textOf),
    ) as [string[], string[]];
    if (old.length === 0 || next.length === 0) return run;
    const marked = compareWords(old, next) ?? compareInPieces(old, next);
    const spans = { removed: marked.removed.toReversed(), added: marked.added.toReversed() };
    return run.map((line) => ({ ...line, spans: spans[line.kind as keyof Marked].pop()! }));
  });
}

/** The spans of each line. */
type Marked = { removed: Span[][]; added: Span[][] };

function unmarked(old: string[], next: string[]): Marked {
  return { removed: old.map((text) => [{ text }]), added: next.map((text) => [{ text }]) };
}

/** A long block that is indented anew, or has a name replaced throughout, can hide one change that matters. */
function compareInPieces(old: string[], next: string[]): Marked {
  if (sizeOf(old, next) > MOST_CHARACTERS_BY_WORD) return unmarked(old, next);
  const marked = counterparts(old, next).map(
    (pair) => compareWords(...pair, MOST_CHANGED_WORDS_IN_PIECE) ?? unmarked(...pair),
  );
  return { removed: marked.flatMap(({ removed }) => removed), added: marked.flatMap(({ added }) => added) };
}

/** Lines that differ only in the space around them belong together, and so do those between, in order. */
function counterparts(old: string[], next: string[]): [string[], string[]][] {
  const [oldLeft, nextLeft] = [[...old], [...next]];
  const parts =
    diffArrays(trimmed(old), trimmed(next), { maxEditLength: MOST_CHANGED_WORDS }) ??
    replacedWhole(old, next);
  return runsOf(parts, ({ added, removed }) => added || removed).flatMap((run): [string[], string[]][] => {
    const before = run.flatMap(({ count, added }) => (added ? [] : oldLeft.splice(0, count)));
    const after = run.flatMap(({ count, removed }) => (removed ? [] : nextLeft.splice(0, count)));
    return before.length === after.length
      ? before.map((text, index) => [[text], [after[index]!]])
      : [[before, after]];
  });
}

function trimmed(lines: string[]): string[] {
  return lines.map((text) => text.trim());
}

function sizeOf(old: string[], next: string[]): number {
  return [...old, ...next].reduce((sum, text) => sum + text.length + 1, 0);
}

/** Undefined if there is too much to compare. */
function compareWords(old: string[], next: string[], maxEditLength = MOST_CHANGED_WORDS): Marked | undefined {
  if (old.length === 0 || next.length === 0 || sizeOf(old, next) > MOST_CHARACTERS_BY_WORD) return undefined;
  const [before, after] = [old.join("\n"), next.join("\n")];
  const parts = diffArrays(before.match(WORD) ?? [], after.match(WORD) ?? [], { maxEditLength })?.map(
    ({ value, ...part }) => ({ ...part, text: value.join("") }),
  );
  if (!parts) return undefined;

  const kept = parts.filter((part) => !part.added && !part.removed).map(({ text }) => text.trim().length);
  const shorter = Math.min(before.trim().length, after.trim().length);
  if (kept.reduce((sum, length) => sum + length, 0) < LEAST_SHARE_KEPT * shorter) return unmarked(old, next);

  const side = (own: "removed" | "added", other: "removed" | "added") =>
    parts
      .filter((part) => !part[other])
      .map((part) => ({ text: part.text, tone: part[own] ? "changed" : undefined }));
  return { removed: byLine(side("removed", "added")), added: byLine(side("added", "removed")) };
}
