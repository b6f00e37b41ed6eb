import { createElement } from "react";
import { Link } from "wouter";
import type { FeedEventFragment } from "../api/generated";
import { useViewer } from "../api/viewer";
import { Markdown } from "../ui/LazyMarkdown";
import { Plain } from "../ui/Plain";
import { iconOf } from "./icons";
import { PolicyDetails } from "./PolicyDetails";
import { Sentence } from "./Sentence";

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "short" });

export function EventRow({ event }: { event: FeedEventFragment }) {
  const inSeveral = useViewer().workspaces.length > 1;
  const isNotice = event.kind === "notice.posted";
  const line = <Sentence event={event} />;

  return (
    <li className="feed-event" data-row={event.id}>
      {createElement(iconOf(event.kind), { className: "muted" })}
      <div className="grow">
        <p>{event.item ? <Link href={`/items/${event.item.id}`}>{line}</Link> : line}</p>
        {isNotice ? (
          <Notice event={event} />
        ) : (
          event.body && (
            <blockquote>
              <Plain>{event.body}</Plain>
            </blockquote>
          )
        )}
        {event.workspace && <PolicyDetails details={event.details} slug={event.workspace.slug} />}
      </div>
      <small>
        {inSeveral && event.workspace && (
          <>
            <Plain>{event.workspace.name}</Plain> ·{" "}
          </>
        )}
        <time dateTime={event.at}>{CLOCK.format(new Date(event.at))}</time>
      </small>
      {!event.read && (
        <span className="unread">
          <span className="for-readers">Unread</span>
        </span>
      )}
    </li>
  );
}

/** Boxed and labelled, title and all, so that an agent's words cannot pass for the hub's. */
function Notice({ event }: { event: FeedEventFragment }) {
  return (
    <figure className="note feed-notice">
      <figcaption>
        <small>In the agent’s own words</small>
      </figcaption>
      <b>
        <Plain>{event.summary}</Plain>
      </b>
      {event.body && <Markdown>{event.body}</Markdown>}
    </figure>
  );
}
