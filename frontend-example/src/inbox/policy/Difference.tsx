import Diff from "../code/Diff";
import { withPlainLineEnds } from "./draft";

/** The lines that differ between two policies, with a few around them. */
export function Difference(props: { before: string; after: string }) {
  const [before, after] = [tidied(props.before), tidied(props.after)];
  if (before === after) return <p className="muted">No line differs.</p>;
  return <Diff label="Changed lines" before={before} after={after} numbered foldsFrom={2} />;
}

function tidied(source: string): string {
  return withPlainLineEnds(source).replace(/\n$/, "");
}
