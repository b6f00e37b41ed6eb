import { Check, MessageSquarePlus, X } from "lucide-react";
import { useId, useRef, useState, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import type { ItemDetailFragment } from "../api/generated";
import { detailsOf } from "../api/hub";
import { focusFirstControl } from "../form/focus";
import { StandingOffer } from "../standing/StandingOffer";
import { submitted } from "../ui/forms";
import { useKey } from "../ui/keys";
import { counted } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import type { Answering } from "./answering";
import { useAnswerKeys } from "./answerKeys";
import { DraftField } from "./DraftField";
import { CHANGES_ID } from "./Proposal";

const MOST_NAMED_CHANGES = 8;

type Props = { item: ItemDetailFragment; answering: Answering };

export function AnswerBar({ item, answering }: Props) {
  return (
    <section
      className="item-bar stack"
      aria-label="Your answer"
      data-answer
      onKeyDownCapture={ignoreHeldEnter}
    >
      {detailsOf(answering.error).unchecked ? (
        <p className="note danger" role="alert">
          The agent’s rules for these fields take too long to check. Try shorter values, or dismiss the item.
        </p>
      ) : (
        <Refusal error={answering.error} />
      )}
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

function Decide({ item, answering }: Props) {
  const { draft, setDraft, form: edit, send, ready } = answering;
  const [denying, setDenying] = useState(Boolean(draft.text));
  const [noting, setNoting] = useState(Boolean(draft.note));
  const field = useRef<HTMLTextAreaElement>(null);
  const approveEdit = useRef<HTMLButtonElement>(null);

  function open(show: (shown: boolean) => void) {
    flushSync(() => show(true));
    field.current?.focus();
  }
  function cancel() {
    setDenying(false);
    setDraft({ ...draft, text: undefined });
  }
  // A stray letter among the fields must not approve an edit that is half made, so Enter has to follow.
  function offerEdit() {
    showChanges();
    approveEdit.current?.focus({ preventScroll: true });
  }
  useKey("a", () => denying || (edit ? offerEdit() : send("APPROVE")));
  useKey("d", () => open(setDenying));
  useAnswerKeys(() => denying && send("DENY"));

  // Cancel lies where Deny was, and never where Approve will be: a double tap cannot approve.
  return denying ? (
    <form key="denial" className="stack" onSubmit={submitted(() => send("DENY"))}>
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
      {noting && (
        <div className="item-note">
          <DraftField
            ref={field}
            part="note"
            label="Note"
            hint="A note to go with your approval"
            answering={answering}
          />
          <small>
            The agent and everyone who sees this item can read it. It is no condition: an approved call can
            run whatever the note says.
          </small>
        </div>
      )}
      {edit ? (
        <EditStatus edit={edit} />
      ) : (
        <StandingOffer item={item} ready={ready} onGive={(terms) => send("APPROVE", terms)} />
      )}
      <div className="item-buttons">
        {!noting && (
          <button
            type="button"
            className="quiet item-add-note"
            aria-label="Add a note"
            onClick={() => open(setNoting)}
          >
            <MessageSquarePlus /> <span className="wide-only">Add a note</span>
          </button>
        )}
        <button
          type="button"
          className="danger"
          aria-keyshortcuts="d"
          disabled={!ready}
          onClick={() => open(setDenying)}
        >
          <X /> Deny <Key>d</Key>
        </button>
        {edit ? (
          <button
            key="edited"
            ref={approveEdit}
            type="button"
            className="primary"
            disabled={!ready || edit.changes.length === 0}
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

type OpenForm = NonNullable<Answering["form"]>;

/** One line whatever it says, so that the bar keeps its height while someone types above it. */
function EditStatus({ edit }: { edit: OpenForm }) {
  const { filled, changes } = edit;
  if (filled?.faultsShown) return <FaultCount form={edit} />;
  if (changes.length === 0)
    return <small className="item-status">No change yet. Discard the edit to approve as it is.</small>;
  return (
    <button type="button" className="item-status" onClick={showChanges}>
      Review {counted(changes.length, "change")}:{" "}
      <Plain exact>
        {changes
          .slice(0, MOST_NAMED_CHANGES)
          .map(({ path }) => path || "arguments")
          .join(", ")}
      </Plain>
      {changes.length > MOST_NAMED_CHANGES && ", …"}
    </button>
  );
}

function showChanges() {
  document.getElementById(CHANGES_ID)?.scrollIntoView({ block: "start" });
}

function FaultCount({ form }: { form: OpenForm }) {
  const count = form.filled?.faultsShown ?? 0;
  return (
    <output className="item-status faulty">
      {count > 0 && `${counted(count, "field")} ${count === 1 ? "needs" : "need"} correcting.`}
    </output>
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
    : Boolean(answering.form ? answering.form.filled : draft.text?.trim());
  const reply = () => complete && send("REPLY");

  function focusFirstField() {
    if (draft.option) form.current?.querySelector("textarea")?.focus();
    else focusFirstControl(answering.form ? document.querySelector(".item-form") : form.current);
  }
  useKey("r", focusFirstField);
  useAnswerKeys(reply);

  return (
    <form ref={form} className="stack" onSubmit={submitted(reply)}>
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
      {answering.form && <FaultCount form={answering.form} />}
      <div className={answering.form ? "item-send compact" : "item-send"}>
        <DraftField
          label={noteOnly ? "Note" : "Reply"}
          hint={noteOnly ? "Optional note" : "Write your reply"}
          answering={answering}
        />
        <div className="item-buttons">
          <button type="submit" className="primary" disabled={!ready || !complete}>
            Send reply
          </button>
        </div>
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
