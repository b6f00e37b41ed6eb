import { UnfoldVertical } from "lucide-react";
import { useMemo, useState, type ReactNode } from "react";
import { LONG, LongValue } from "../item/LongValue";
import { counted } from "../ui/parts";
import { compare } from "./compare";
import { Lines, Listing } from "./Lines";
import { runsOf, textOf, type Line } from "./spans";

const CONTEXT = 3;
const MOST_LINES = 3_000;

export type DiffProps = {
  label: string;
  before: string;
  after: string;
  /** For whole files. The numbers of an excerpt would not be those of its file. */
  numbered?: boolean;
  /** The fewest unchanged lines that are folded away. */
  foldsFrom?: number;
  /** Shown in its place if there is too much to lay out. */
  otherwise?: ReactNode;
};

type Stretch = { lines: Line[]; folded?: boolean };

/** Two texts as one, with the changed lines and words marked. */
export default function Diff({ label, before, after, numbered, foldsFrom = 12, otherwise }: DiffProps) {
  const stretches = useMemo(() => {
    const lines = compare(before, after);
    return fold(numbered ? lines : lines.map(({ kind, spans }) => ({ kind, spans })), foldsFrom);
  }, [before, after, numbered, foldsFrom]);

  if (otherwise && isTooMuch(stretches.flatMap(({ lines, folded }) => (folded ? [] : lines))))
    return otherwise;
  return (
    <Listing label={label}>
      {stretches.map(({ lines, folded }, index) =>
        // oxlint-disable-next-line react/no-array-index-key
        folded ? <Unchanged key={index} lines={lines} /> : <Lines key={index} lines={lines} />,
      )}
    </Listing>
  );
}

function fold(all: Line[], foldsFrom: number): Stretch[] {
  return runsOf(all, ({ kind }) => kind === "same").flatMap((lines, index, runs) => {
    const start = index === 0 ? 0 : CONTEXT;
    const end = lines.length - (index === runs.length - 1 ? 0 : CONTEXT);
    if (lines[0]!.kind !== "same" || end - start < foldsFrom) return { lines };
    return [
      { lines: lines.slice(0, start) },
      { lines: lines.slice(start, end), folded: true },
      { lines: lines.slice(end) },
    ];
  });
}

function isTooMuch(lines: Line[]): boolean {
  return lines.length > MOST_LINES || lines.reduce((sum, line) => sum + textOf(line).length, 0) > 3 * LONG;
}

function Unchanged({ lines }: { lines: Line[] }) {
  const [shown, setShown] = useState(false);
  if (shown && !isTooMuch(lines)) return <Lines lines={lines} />;
  return (
    <li className="folded">
      {shown ? (
        <LongValue text={lines.map(textOf).join("\n")} />
      ) : (
        <button type="button" className="quiet" onClick={() => setShown(true)}>
          <UnfoldVertical /> Show {counted(lines.length, "unchanged line")}
        </button>
      )}
    </li>
  );
}
