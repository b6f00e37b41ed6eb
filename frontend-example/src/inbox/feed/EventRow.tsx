import { Bot, CirclePause, Inbox, Megaphone, Settings, Workflow, type LucideIcon } from "lucide-react";
import { lazy, Suspense } from "react";
import { Link } from "wouter";
import type { FeedEventFragment } from "../api/generated";
import { useViewer } from "../api/viewer";
import { Plain } from "../ui/Plain";

const Markdown = lazy(() => import("../ui/Markdown"));

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "short" });
const ICONS: Record<string, LucideIcon> = {
  agent: Bot,
  hold: CirclePause,
  item: Inbox,
  notice: Megaphone,
  turn: Workflow,
};

export function EventRow({ event }: { event: FeedEventFragment }) {
  const inSeveral = useViewer().workspaces.length > 1;
  const Icon = ICONS[event.kind.split(".")[0]!] ?? Settings;
  const isNotice = event.kind === "notice.posted";
  const line = (
    <>
      <b>
        <Plain>{event.actor.name}</Plain>
      </b>{" "}
      {isNotice ? "posted a notice" : <Plain>{event.summary}</Plain>}
    </>
  );

  return (
    <li className="feed-event">
      <Icon className="muted" />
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
        {inSeveral && event.workspace && (
          <small>
            <Plain>{event.workspace.name}</Plain>
          </small>
        )}
      </div>
      <small>
        <time dateTime={event.at}>{CLOCK.format(new Date(event.at))}</time>
      </small>
      <span className={event.read ? "feed-read" : "unread"}>
        {!event.read && <span className="for-readers">Unread</span>}
      </span>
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
      {event.body && (
        <Suspense>
          <Markdown>{event.body}</Markdown>
        </Suspense>
      )}
    </figure>
  );
}
