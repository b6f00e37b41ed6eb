import { byLine, type Span } from "./spans";
import { Lines, Listing } from "./Lines";

/** Numbers tell a real line break from a line that wraps. */
export function Source({ label, spans }: { label: string; spans: Span[] }) {
  const lines = byLine(spans).map((line, index, all) => ({
    kind: "same" as const,
    spans: line,
    number: all.length > 1 ? index + 1 : undefined,
  }));
  return (
    <Listing label={label}>
      <Lines lines={lines} />
    </Listing>
  );
}
