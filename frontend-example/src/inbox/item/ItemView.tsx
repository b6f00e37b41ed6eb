import { SearchX } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { codeOf } from "../api/hub";
import type { ItemDetailFragment } from "../api/generated";
import { useViewer } from "../api/viewer";
import { useShowing } from "../holds/inView";
import { GivenWith } from "../standing/GivenWith";
import { Copy } from "../ui/Copy";
import { Markdown } from "../ui/LazyMarkdown";
import { Plain } from "../ui/Plain";
import { Empty, Loaded, Refusal } from "../ui/states";
import { AbandonedBar } from "./AbandonedBar";
import { Aftermath } from "./Aftermath";
import { AnswerBar } from "./AnswerBar";
import { useAnswering } from "./answering";
import { Comments, PinnedComments, useDiscussion } from "./Comments";
import { CoveringHolds } from "./CoveringHolds";
import { Details } from "./Details";
import { FilledForm, Form } from "./Form";
import { Handling } from "./Handling";
import { Heading } from "./Heading";
import { Proposal } from "./Proposal";
import { useItem } from "./reading";
import { Scrolling } from "./Scrolling";
import { isAnswerable, isAwaited } from "./state";
import { Votes, whyNotAsked } from "./Votes";
import "./item.css";

export default function ItemView({ id }: { id: string }) {
  const read = useItem(id);
  const [shownId, setShownId] = useState<string>();
  if (read.data && shownId !== id) setShownId(id);
  if (codeOf(read.error) === "not_found")
    return shownId === id ? (
      <Empty icon={SearchX} title="This item no longer needs you">
        It has gone to other people or been settled, or your roles have changed.
      </Empty>
    ) : (
      <Empty icon={SearchX} title="This item is not for you">
        It is not addressed to any of your roles, or there is no such item.
      </Empty>
    );
  return <Loaded read={read}>{(item) => <Item key={item.id} item={item} stale={read.error} />}</Loaded>;
}

/** `stale` is why the item could not be read again, so it may have changed. */
function Item({ item, stale }: { item: ItemDetailFragment; stale?: Error }) {
  const viewer = useViewer();
  const answering = useAnswering(item, !stale);
  const discussion = useDiscussion(item);
  const [dismissedLate, setDismissedLate] = useState(false);
  const settled = Boolean(item.answer);
  const awaited = isAwaited(item);
  const answerable = isAnswerable(item);
  const mayStillRun = item.answer?.outcome === "APPROVED" && !item.redeemedAt && !item.revokedAt;
  const written = [answering.draft.text, answering.draft.note].filter(Boolean).join("\n\n");
  const unsent = !awaited && item.answer?.by.id !== viewer.id && written;
  const news = useRef<HTMLDivElement>(null);

  useEffect(() => {
    if (settled || !awaited) news.current?.scrollIntoView({ block: "nearest" });
  }, [settled, awaited]);
  const { workspace, raisedBy, session } = item;
  useShowing({ slug: workspace.slug, agentId: raisedBy.id, agentName: raisedBy.name, session });

  return (
    <article className="item-view" aria-label="Item">
      <Scrolling>
        <Heading item={item} />
        <div ref={news} className="item-news stack" aria-live="polite">
          <Refusal error={stale} />
          <Aftermath item={item} />
          <GivenWith item={item} />
          {item.approvalsRequired > 1 && <Votes item={item} />}
          {!awaited && (answering.late || dismissedLate) && (
            <p className="note warn">
              {item.abandonedAt
                ? "Your answer arrived too late, so it changed nothing."
                : "This was settled before your answer arrived, so yours changed nothing."}
            </p>
          )}
          {unsent && (
            <div>
              <small>What you had written</small>
              <Copy label="what you had written">{unsent}</Copy>
            </div>
          )}
          {(awaited || mayStillRun) && <CoveringHolds holds={item.verdict.holds} />}
        </div>
        {/* The call comes first, so that no explanation can push it out of sight. */}
        <Proposal item={item} answering={answering} />
        {item.body && (
          <figure className="item-words">
            <figcaption>
              <small>
                In the words of <Plain>{item.raisedBy.name}</Plain>
              </small>
            </figcaption>
            <Markdown>{item.body}</Markdown>
          </figure>
        )}
        {answerable && item.kind === "QUESTION" && <Form answering={answering} />}
        {item.answer?.dataText && <FilledForm dataText={item.answer.dataText} />}
        <Comments discussion={discussion} />
        <Details item={item} />
        {awaited && <Handling item={item} onLate={() => setDismissedLate(true)} />}
      </Scrolling>
      {answerable && (
        <div>
          <PinnedComments discussion={discussion} />
          <AnswerBar item={item} answering={answering} />
        </div>
      )}
      {item.abandonedAt && !settled && <AbandonedBar item={item} />}
      {awaited && !answerable && (
        <p className="item-bar muted">
          <Plain>{whyNotAsked(item, viewer)}</Plain>
        </p>
      )}
    </article>
  );
}
