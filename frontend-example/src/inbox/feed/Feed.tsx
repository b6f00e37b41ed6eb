import { Activity, CheckCheck } from "lucide-react";
import { FeedEventsDocument, FeedMarkReadDocument } from "../api/generated";
import { useAction } from "../api/requests";
import { usePages } from "../api/pages";
import { More } from "../ui/More";
import { useReadingPlace } from "../ui/readingPlace";
import { Empty, Loaded, Refusal } from "../ui/states";
import { byDay } from "./days";
import { EventRow } from "./EventRow";
import "./feed.css";

export default function Feed() {
  const place = useReadingPlace("feed");
  const read = usePages(FeedEventsDocument, {}, (data) => data.events, { place });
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
        {({ nodes, ...list }) => (
          <div ref={place.ref} className="stack">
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
            <More list={list}>Show older</More>
          </div>
        )}
      </Loaded>
    </div>
  );
}
