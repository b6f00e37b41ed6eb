import { useMemo } from "react";
import { withChangedWords } from "./compare";
import { Lines, Listing } from "./Lines";
import type { Line } from "./spans";

const KINDS: Record<string, Line["kind"]> = { "+": "added", "-": "removed", " ": "same" };

/** A unified diff, or the patch of an `apply_patch` tool. No line of it is left out. */
export default function Patch({ label, text }: { label: string; text: string }) {
  const lines = useMemo(() => withChangedWords(text.split("\n").map(read)), [text]);
  return (
    <Listing label={label}>
      <Lines lines={lines} />
    </Listing>
  );
}

function read(text: string, index: number, all: string[]): Line {
  const kind = text ? KINDS[text[0]!] : "same";
  if (!kind || namesFiles(all, index) || namesFiles(all, index - 1))
    return { kind: "heading", spans: [{ text }] };
  return { kind, spans: [{ text: text.slice(1) }] };
}

/** A removed SQL comment starts with "--- " too. */
function namesFiles(lines: string[], at: number): boolean {
  return ["--- ", "+++ ", "@@"].every((start, offset) => lines[at + offset]?.startsWith(start));
}
