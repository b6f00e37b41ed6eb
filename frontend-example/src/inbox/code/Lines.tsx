/* oxlint-disable react/no-array-index-key -- Lines and spans have no identity but their position. */
import type { CSSProperties, ReactNode } from "react";
import { Plain } from "../ui/Plain";
import "./code.css";
import { runsOf, textOf, type Line, type Span } from "./spans";

const BLANK_RUN = 4;
const TAB = "    ";
const DEEPEST_WRAP = 3 * TAB.length;
const FOR_READERS: Partial<Record<Line["kind"], string>> = { added: "Added: ", removed: "Removed: " };

/** The box around lines of code. Long ones wrap, so nothing can hide beyond its edge. */
export function Listing({ label, children }: { label: string; children: ReactNode }) {
  return (
    <ol className="listing" aria-label={label}>
      {children}
    </ol>
  );
}

/** A run of blank lines is counted, since it could push the rest out of sight. */
export function Lines({ lines }: { lines: Line[] }) {
  return runsOf(lines, (line) => isBlank(line) && line.kind).flatMap((run, at) =>
    isBlank(run[0]!) && run.length >= BLANK_RUN ? (
      <Row key={at} line={run[0]!}>
        <mark className="hidden-character">{run.length} blank lines</mark>
      </Row>
    ) : (
      run.map((line, index) => (
        <Row key={`${at} ${index}`} line={line}>
          {line.spans.map(shown)}
        </Row>
      ))
    ),
  );
}

function isBlank(line: Line): boolean {
  return /^[ \t]*$/.test(textOf(line));
}

function Row({ line, children }: { line: Line; children: ReactNode }) {
  const { kind, number } = line;
  const indent = textOf(line)
    .slice(0, DEEPEST_WRAP)
    .replaceAll("\t", TAB)
    .search(/[^ ]|$/);
  // Tab stops are counted from where wrapped lines start, so that has to be on one.
  const wrap = textOf(line).includes("\t") ? indent - (indent % TAB.length) + TAB.length : indent + 2;
  const style = { "--wrap": `${Math.min(wrap, DEEPEST_WRAP)}ch` } as CSSProperties;
  const words = FOR_READERS[kind];
  return (
    <li className={kind} data-number={number}>
      {words && <span className="for-readers">{words}</span>}
      <code style={style}>{children}</code>
    </li>
  );
}

function shown({ text, tone }: Span, index: number) {
  const Tag = tone === "changed" ? "mark" : "span";
  // A change of indentation has nothing else to show for itself.
  const blank = tone === "changed" && /^[ \t]{1,39}$/.test(text);
  return (
    <Tag key={index} className={tone}>
      <Plain exact>{blank ? text.replaceAll(" ", "·").replaceAll("\t", "→") : text}</Plain>
    </Tag>
  );
}
