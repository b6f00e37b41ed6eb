import { Check, X } from "lucide-react";
import { useId, useRef, useState, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import type { ItemDetailFragment } from "../api/generated";
import { StandingOffer } from "../standing/StandingOffer";
import { submitted } from "../ui/forms";
import { useKey } from "../ui/keys";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import type { Answering } from "./answering";
import { Changes } from "./Changes";
import { changesBetween } from "./difference";
import { DraftField } from "./DraftField";

export function AnswerBar({ item, answering }: { item: ItemDetailFragment; answering: Answering }) {
  return (
    <section className="item-bar stack" aria-label="Your answer" onKeyDownCapture={ignoreHeldEnter}>
      <Refusal error={answering.error} />
      {!answering.online && <small>You can answer once the hub is connected. What you type is kept.</small>}
      {item.kind === "APPROVAL" ? (
        <Decide item={item} answering={answering} />
      ) : (
        <Reply options={item.options} answering={answering} />
      )}
    </section>
  );
}

/** A browser presses the focused button again for each repeat of Enter. */
function ignoreHeldEnter(event: KeyboardEvent) {
  if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement))
    event.preventDefault();
}

function Decide({ item, answering }: { item: ItemDetailFragment; answering: Answering }) {
  const { draft, setDraft, form: edit, send, ready } = answering;
  const changes = edit?.text ? changesBetween(item.argumentsText, edit.text) : [];
  const [denying, setDenying] = useState(Boolean(draft.text));
  const field = useRef<HTMLTextAreaElement>(null);

  function deny() {
    flushSync(() => setDenying(true));
    field.current?.focus();
  }
  function cancel() {
    setDenying(false);
    setDraft({ fields: draft.fields });
  }
  useKey("a", () => denying || edit || send("APPROVE"));
  useKey("d", deny);

  // Cancel lies where Deny was, and never where Approve will be: a double tap cannot approve.
  return denying ? (
    <form className="stack" onSubmit={submitted(() => send("DENY"))}>
      <DraftField ref={field} label="Reason" hint="Optional. The agent reads it." answering={answering} />
      <div className="item-buttons">
        <button type="button" onClick={cancel}>
          Cancel
        </button>
        <button type="submit" className="danger" disabled={!ready}>
          <X /> Deny
        </button>
      </div>
    </form>
  ) : (
    <>
      {changes.length > 0 && <Changes changes={changes} />}
      {edit && changes.length === 0 && (
        <small>
          {edit.text
            ? "Nothing is changed yet. To approve it as it is, discard the edit."
            : "Correct the edit, or discard it."}
        </small>
      )}
      {!edit && <StandingOffer item={item} ready={ready} onGive={(terms) => send("APPROVE", terms)} />}
      <div className="item-buttons">
        <button type="button" className="danger" aria-keyshortcuts="d" disabled={!ready} onClick={deny}>
          <X /> Deny <Key>d</Key>
        </button>
        {edit ? (
          <button
            key="edited"
            type="button"
            className="primary"
            disabled={!ready || changes.length === 0}
            onClick={() => send("APPROVE")}
          >
            <Check /> Approve edit
          </button>
        ) : (
          <button
            type="button"
            className="primary"
            aria-keyshortcuts="a"
            disabled={!ready}
            onClick={() => send("APPROVE")}
          >
            <Check /> Approve <Key>a</Key>
          </button>
        )}
      </div>
    </>
  );
}

function Reply({ options, answering }: { options: string[]; answering: Answering }) {
  const { draft, setDraft, send, ready } = answering;
  const form = useRef<HTMLFormElement>(null);
  const group = useId();
  const choice = options.length > 0;
  const noteOnly = choice || answering.form;
  const complete = choice
    ? draft.option !== undefined
    : Boolean(answering.form ? answering.form.text : draft.text?.trim());
  useKey("r", () =>
    form.current
      ?.closest("article")
      ?.querySelector<HTMLElement>(draft.option ? "textarea" : "input, textarea")
      ?.focus(),
  );

  return (
    <form ref={form} className="stack" onSubmit={submitted(() => complete && send("REPLY"))}>
      {/* The agent wrote the options, so they are never buttons: one of them could read "Approve". */}
      {choice && (
        <fieldset className="item-options">
          <legend>Pick one of {options.length}</legend>
          {options.map((option) => (
            <label key={option} className="check">
              <input
                type="radio"
                name={group}
                checked={draft.option === option}
                onChange={() => setDraft({ ...draft, option })}
              />
              <Plain exact>{option}</Plain>
            </label>
          ))}
        </fieldset>
      )}
      <DraftField
        label={noteOnly ? "Note" : "Reply"}
        hint={noteOnly ? "Add a note, if you like" : "Write your reply"}
        answering={answering}
      />
      <div className="item-buttons">
        <button type="submit" className="primary" disabled={!ready || !complete}>
          Send reply
        </button>
      </div>
    </form>
  );
}

function Key({ children }: { children: string }) {
  return (
    <kbd className="wide-only" aria-hidden>
      {children}
    </kbd>
  );
}
