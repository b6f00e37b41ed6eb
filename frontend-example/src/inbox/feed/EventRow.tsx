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
    <Sentence
      actor={event.actor.name}
      text={isNotice ? `${event.actor.name} posted a notice` : event.summary}
    />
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

/** A summary begins with its actor's name, as it was at the time. */
function Sentence({ actor, text }: { actor: string; text: string }) {
  if (!text.startsWith(`${actor} `)) return <Plain>{text}</Plain>;
  return (
    <>
      <b>
        <Plain>{actor}</Plain>
      </b>{" "}
      <Plain>{text.slice(actor.length + 1)}</Plain>
    </>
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
