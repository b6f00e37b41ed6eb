import { randomKey } from "holdhub-client";
import { ArrowDown, Check, MessageSquare } from "lucide-react";
import { useId, useRef, useState, type FormEvent, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import { ItemCommentDocument, type ItemDetailFragment } from "../api/generated";
import { useAction } from "../api/requests";
import { useViewer } from "../api/viewer";
import { submitOnCtrlEnter } from "../ui/forms";
import { useKept } from "../ui/kept";
import { counted } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { Time } from "../ui/Time";
import { hasVoted } from "./state";
import "./comments.css";

const MAX_CHARACTERS = 10_000;
const MOST_PINNED = 2;

type Comment = ItemDetailFragment["comments"][number];
export type Discussion = ReturnType<typeof useDiscussion>;

/** An item's comments, and the viewer's unsent one. That keeps its key, so no retry posts it twice. */
export function useDiscussion(item: ItemDetailFragment) {
  const name = `${useViewer().id}:${item.id}:comment`;
  const [draft, setDraft] = useKept<{ text: string; key: string }>(name, "tab");
  return { item, draft, setDraft, headingId: useId() };
}

export function Comments({ discussion }: { discussion: Discussion }) {
  const { item, headingId } = discussion;
  return (
    <section className="stack comments" aria-labelledby={headingId}>
      <h2 id={headingId} tabIndex={-1} className={item.comments.length > 0 ? undefined : "for-readers"}>
        Comments
      </h2>
      <ol aria-live="polite">
        {item.comments.map((comment) => (
          <li key={comment.id}>
            <p className="row">
              <Author item={item} comment={comment} />
              <small>
                <Time at={comment.at} />
              </small>
            </p>
            <blockquote dir="auto">
              <Plain>{comment.text}</Plain>
            </blockquote>
          </li>
        ))}
      </ol>
      <Composer discussion={discussion} />
    </section>
  );
}

/** Stays above the answer's buttons however long the item is, so that nobody answers without seeing it. */
export function PinnedComments({ discussion: { item, draft, headingId } }: { discussion: Discussion }) {
  const viewer = useViewer();
  const others = item.comments.filter(({ by }) => by.id !== viewer.id);
  // An approver's condition matters more than the talk that follows it.
  const weightOf = ({ by, withVote }: Comment) => (withVote ? 2 : Number(hasVoted(item, by)));
  const weightiest = others.toSorted((one, other) => weightOf(one) - weightOf(other)).slice(-MOST_PINNED);
  const pinned = others.filter((each) => weightiest.includes(each));
  const unsent = Boolean(draft?.text.trim());
  if (pinned.length === 0 && !unsent) return null;

  function showAll() {
    const heading = document.getElementById(headingId);
    heading?.scrollIntoView();
    heading?.focus({ preventScroll: true });
  }
  return (
    <section className="comments-pinned" aria-label="Before you answer">
      <div className="grow">
        {pinned.map((comment) => (
          <p key={comment.id} className={comment.withVote ? "comments-vote" : undefined}>
            <Author item={item} comment={comment} /> <Plain>{comment.text}</Plain>
          </p>
        ))}
        {unsent && <p>You have a comment that is not sent. Answering does not send it.</p>}
      </div>
      <button type="button" className="quiet" onClick={showAll}>
        <ArrowDown /> {item.comments.length > 0 ? counted(item.comments.length, "comment") : "Show"}
      </button>
    </section>
  );
}

function Author({ item, comment }: { item: ItemDetailFragment; comment: Comment }) {
  const own = comment.by.id === useViewer().id;
  const stands = hasVoted(item, comment.by);
  return (
    <>
      <b>{own ? "You" : <Plain>{comment.by.name}</Plain>}</b>{" "}
      {comment.withVote && (
        <span className={stands ? "tag good" : "tag"}>
          {stands && <Check />} {stands ? "approved" : "approval withdrawn"}
        </span>
      )}
    </>
  );
}

/** It is closed until it is wanted, so that nobody takes it for the field that the agent reads. */
function Composer({ discussion: { item, draft, setDraft } }: { discussion: Discussion }) {
  const { run, busy, error } = useAction(ItemCommentDocument, {
    repeatable: true,
    what: "comment",
    itemId: item.id,
  });
  const [open, setOpen] = useState(Boolean(draft));
  const field = useRef<HTMLTextAreaElement>(null);
  const hint = useId();
  const length = Array.from(draft?.text.trim() ?? "").length;
  const sendable = length > 0 && length <= MAX_CHARACTERS;

  function begin() {
    flushSync(() => setOpen(true));
    field.current?.focus({ preventScroll: true });
    field.current?.scrollIntoView({ block: "center" }); // With its button.
  }
  async function send(event: FormEvent) {
    event.preventDefault();
    if (!draft || !sendable) return;
    // Whatever is typed next must land in the field, and not run as shortcuts.
    field.current?.focus();
    if (await run({ id: item.id, ...draft })) setDraft(undefined);
  }

  if (!open)
    return (
      <p>
        <button type="button" onClick={begin}>
          <MessageSquare /> Add a comment
        </button>
      </p>
    );
  return (
    <form className="stack" onSubmit={send}>
      <textarea
        ref={field}
        rows={3}
        dir="auto"
        aria-label="Your comment"
        aria-describedby={hint}
        readOnly={busy}
        value={draft?.text ?? ""}
        onChange={({ target }) =>
          setDraft(target.value ? { text: target.value, key: randomKey() } : undefined)
        }
        onKeyDown={pressed}
      />
      {length > MAX_CHARACTERS && (
        <p className="note danger" role="alert">
          This comment has {length.toLocaleString()} characters. Shorten it to{" "}
          {MAX_CHARACTERS.toLocaleString()}.
        </p>
      )}
      <Refusal error={error} />
      <div className="row">
        <small id={hint} className="grow">
          It settles nothing, and the agent cannot read it.
        </small>
        <button type="submit" disabled={busy || !sendable}>
          Comment
        </button>
      </div>
    </form>
  );
}

/** The same keys as in the field for an answer. */
function pressed(event: KeyboardEvent<HTMLTextAreaElement>) {
  if (event.nativeEvent.isComposing) return;
  if (event.key === "Escape") event.currentTarget.blur();
  submitOnCtrlEnter(event);
}
