import { useEffect, useEffectEvent, useId, useRef, useState } from "react";
import type { PolicyVersionFragment } from "../api/generated";
import type { Place } from "../settings/place";
import { Section } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Time } from "../ui/Time";
import { useCheck } from "./checking";
import { Conflict } from "./Conflict";
import { baseOf, usePolicyDraft, type Draft } from "./draft";
import { Editor, type EditorHandle } from "./Editor";
import { Examples } from "./Examples";
import { Problems } from "./Problems";
import { Review } from "./Review";
import { TryCall } from "./TryCall";

type Props = {
  workspace: Place["workspace"];
  policy: PolicyVersionFragment | null;
  onSaved: (policy: PolicyVersionFragment) => void;
};

/** The editor, which follows the version in force until someone types, and what can be done with its draft. */
export function Drafting({ workspace, policy, onSaved }: Props) {
  const [kept, keep] = usePolicyDraft(workspace.slug);
  const [replaced, setReplaced] = useState<{ saying: string; draft?: Draft }>();
  // What is under review stays as it is, even if another tab changes the draft.
  const [reviewing, setReviewing] = useState<Draft>();
  const editor = useRef<EditorHandle>(null);
  const summary = useId();

  const inForce = baseOf(policy);
  const draft = kept ?? { source: inForce.source, base: inForce };
  const { drafted } = draft;
  const unsaved = draft.source !== inForce.source;
  const conflict = unsaved && policy && draft.base.version !== policy.version;
  const check = useCheck(workspace, draft.source);

  const showDraftedRule = useEffectEvent(() => draft.line && editor.current?.goTo(draft.line));
  useEffect(() => void showDraftedRule(), []);

  function edit(source: string) {
    setReplaced(undefined);
    keep(source === inForce.source ? undefined : { source, base: unsaved ? draft.base : inForce, drafted });
  }
  function replace(saying: string, next?: Draft) {
    setReplaced({ saying, draft: unsaved ? kept : undefined });
    keep(next);
  }
  function undo() {
    keep(replaced?.draft);
    setReplaced(undefined);
  }
  function finish(saved: PolicyVersionFragment) {
    onSaved(saved);
    if (draft.source === saved.source) keep(undefined);
    setReplaced({ saying: `Saved as version ${saved.version}. It is in force now.` });
    setReviewing(undefined);
  }

  const examples = (
    <Examples
      workspace={workspace}
      source={draft.source}
      onPick={(source, saying) => replace(saying, { source, base: unsaved ? draft.base : inForce })}
    />
  );
  return (
    <>
      <Section title="Policy" hint={<Status policy={policy} />} action={examples}>
        {conflict && (
          <Conflict
            draft={draft}
            policy={policy}
            onResolve={(source, saying) => replace(saying, { source, base: inForce })}
          />
        )}
        <Editor
          ref={editor}
          source={draft.source}
          problems={check.problems}
          describedBy={summary}
          onChange={edit}
        />
        <Problems id={summary} check={check} onPick={(line) => editor.current?.goTo(line)} />
        {drafted && draft.source.includes(drafted.quotedName) && (
          <ul className="note accent policy-notes" aria-label="About the drafted rule">
            {drafted.notes.map((note) => (
              <li key={note}>
                <Plain>{note}</Plain>
              </li>
            ))}
          </ul>
        )}
        <div className="row">
          <button
            type="button"
            className="primary"
            disabled={!unsaved || Boolean(conflict) || (check.invalid && !check.stale)}
            onClick={() => setReviewing(draft)}
          >
            Review and save
          </button>
          {unsaved && (
            <button type="button" onClick={() => replace("The draft is discarded.")}>
              Discard draft
            </button>
          )}
          <output className="muted">{replaced?.saying ?? (unsaved && "Not saved yet.")}</output>
          {replaced?.draft && (
            <button type="button" className="quiet" onClick={undo}>
              Undo
            </button>
          )}
        </div>
        {reviewing && (
          <Review
            title="Save this policy?"
            workspace={workspace}
            source={reviewing.source}
            base={reviewing.base}
            onSaved={finish}
            onClose={() => setReviewing(undefined)}
          />
        )}
      </Section>
      <TryCall slug={workspace.slug} source={draft.source} />
    </>
  );
}

function Status({ policy }: Pick<Props, "policy">) {
  if (!policy)
    return "There is none yet, so each agent chooses who is asked. Rules can allow a call, deny it, or say who must approve it.";
  return (
    <>
      Version {policy.version} is in force, saved by <Plain>{policy.savedBy.name}</Plain>{" "}
      <Time at={policy.savedAt} />. The first rule that matches a call decides.
    </>
  );
}
