import { codeOf } from "../api/hub";
import { PolicyReplayDocument, PolicySaveDocument, type PolicyVersionFragment } from "../api/generated";
import { useAction } from "../api/requests";
import { SLOW, useSnapshot } from "../api/snapshots";
import type { Place } from "../settings/place";
import { Dialog } from "../ui/Dialog";
import { Plain } from "../ui/Plain";
import { Loaded, Refusal } from "../ui/states";
import { useCheck } from "./checking";
import { Difference } from "./Difference";
import type { Base } from "./draft";
import { Replay, REPLAYED_DAYS } from "./Replay";

type Props = {
  title: string;
  workspace: Place["workspace"];
  source: string;
  /** The version that it replaces. The hub refuses if another is in force by then. */
  base: Base;
  onSaved: (policy: PolicyVersionFragment) => void;
  onClose: () => void;
};

/** The one way to save: after seeing what the text would have decided, and what it changes. */
export function Review({ title, workspace, source, base, onSaved, onClose }: Props) {
  const { slug } = workspace;
  const replay = useSnapshot(PolicyReplayDocument, { slug, source, days: REPLAYED_DAYS }, SLOW);
  const check = useCheck(workspace, source);
  const { run, busy, error } = useAction(PolicySaveDocument);
  const conflict = codeOf(error) === "conflict";

  async function save() {
    const saved = (await run({ slug, source, replaces: base.version }))?.setPolicy;
    if (saved) onSaved(saved);
  }

  return (
    <Dialog title={title} wide onClose={onClose}>
      <div className="stack policy-review">
        {!check.invalid && (
          <Loaded read={replay}>{(data) => <Replay test={data.workspace.testPolicy} />}</Loaded>
        )}
        {check.problems.map(({ line, message, severity }) => (
          <p key={`${line} ${message}`} className={severity === "error" ? "note danger" : "note warn"}>
            Line {line}: <Plain>{message}</Plain>
          </p>
        ))}
        <h3>{base.version ? `Changes from version ${base.version}` : "The first version"}</h3>
        <Difference before={base.version ? base.source : ""} after={source} />
        <footer className="stack">
          {conflict ? (
            <p className="note danger" role="alert">
              Another version was saved in the meantime, so this one was not. Nothing is lost: close this to
              see what changed.
            </p>
          ) : (
            <Refusal error={error} />
          )}
          <div className="row end">
            <button type="button" onClick={onClose}>
              Cancel
            </button>
            {/* A replay that fails does not keep anyone from saving: it may be an emergency. */}
            <button
              type="button"
              className="primary"
              disabled={busy || conflict || replay.stale || check.invalid}
              onClick={save}
            >
              Save as version {base.version + 1}
            </button>
          </div>
        </footer>
      </div>
    </Dialog>
  );
}
