import { applyPatch, structuredPatch } from "diff";
import { useMemo } from "react";
import type { PolicyVersionFragment } from "../api/generated";
import { Plain } from "../ui/Plain";
import { Difference } from "./Difference";
import { baseOf, type Draft } from "./draft";

const COMPARING_MS = 500;

type Props = {
  draft: Draft;
  policy: PolicyVersionFragment;
  onResolve: (source: string, saying: string) => void;
};

/** A version was saved after the draft began. Its author sees what changed, and chooses. */
export function Conflict({ draft: { source, base }, policy, onResolve }: Props) {
  const theirs = baseOf(policy).source;
  const patch = useMemo(
    () => structuredPatch("", "", base.source, theirs, "", "", { context: 2, timeout: COMPARING_MS }),
    [base.source, theirs],
  );
  const merged = patch && applyPatch(source, patch);

  return (
    <section className="card stack" aria-label="A newer version">
      <p className="note warn" role="alert">
        <Plain>{policy.savedBy.name}</Plain> saved version {policy.version} after you began this draft, with
        the changes below. Your draft is kept.
        {!merged && " You changed the same part, so copy in by hand what you want of theirs."}
      </p>
      <Difference before={base.source} after={theirs} />
      <div className="row">
        {merged && (
          <button
            type="button"
            className="primary"
            onClick={() => onResolve(merged, "Their changes are in your draft.")}
          >
            Add their changes to my draft
          </button>
        )}
        <button
          type="button"
          onClick={() => onResolve(source, `Your draft will replace version ${policy.version}.`)}
        >
          Keep my draft as it is
        </button>
      </div>
    </section>
  );
}
