import { Activity, CheckCheck } from "lucide-react";
import { FeedEventsDocument, FeedMarkReadDocument } from "../api/generated";
import { useAction } from "../api/requests";
import { usePages } from "../api/pages";
import { Empty, Loaded, Refusal } from "../ui/states";
import { byDay } from "./days";
import { EventRow } from "./EventRow";
import "./feed.css";

export default function Feed() {
  const read = usePages(FeedEventsDocument, {}, (data) => data.events);
  const mark = useAction(FeedMarkReadDocument);
  // The mark goes no further than what is shown, so an event still on its way stays unread.
  const newest = read.data?.nodes[0];

  return (
    <div className="page stack">
      <header className="row spread">
        <h1>Feed</h1>
        <button
          type="button"
          disabled={!newest || newest.read}
          onClick={() => newest && mark.run({ cursor: newest.cursor })}
        >
          <CheckCheck />
          Mark all read
        </button>
      </header>
      <Refusal error={mark.error} />
      <Loaded read={read}>
        {({ nodes, hasMore }) => (
          <>
            {nodes.length === 0 && (
              <Empty icon={Activity} title="Nothing has happened yet">
                Requests, answers, holds and notices from agents are recorded here.
              </Empty>
            )}
            {byDay(nodes).map(([day, events]) => (
              <section key={day} className="feed-day">
                <h2 className="muted">{day}</h2>
                <ol className="rows">
                  {events.map((event) => (
                    <EventRow key={event.id} event={event} />
                  ))}
                </ol>
              </section>
            ))}
            {hasMore && (
              <button type="button" onClick={read.more}>
                Show older
              </button>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
