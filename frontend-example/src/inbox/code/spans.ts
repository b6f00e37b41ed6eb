/** A stretch of one line. `tone` is a class: "changed" in a diff, and else the kind of token. */
export type Span = { text: string; tone?: string };

export type Line = { kind: "same" | "added" | "removed" | "heading"; spans: Span[]; number?: number };

/** The spans of each line. Like an editor, it gives an empty last line for a final line break. */
export function byLine(spans: Span[]): Span[][] {
  const lines: Span[][] = [[]];
  for (const { text, tone } of spans)
    for (const [index, part] of text.split("\n").entries()) {
      if (index > 0) lines.push([]);
      if (part) lines.at(-1)!.push({ text: part, tone });
    }
  return lines;
}

export function textOf(line: Line): string {
  return line.spans.map(({ text }) => text).join("");
}

/** Neighbours that have the same key. */
export function runsOf<Item>(items: Item[], keyOf: (item: Item) => unknown): Item[][] {
  const runs: Item[][] = [];
  for (const item of items) {
    const run = runs.at(-1);
    if (run && keyOf(run[0]!) === keyOf(item)) run.push(item);
    else runs.push([item]);
  }
  return runs;
}
