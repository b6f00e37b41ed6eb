import { Download, SearchX } from "lucide-react";
import { AuditChoicesDocument, AuditEventsDocument, AuditNewestDocument } from "../api/generated";
import { hub } from "../api/hub";
import { usePages } from "../api/pages";
import { HISTORY, toApi, useFiltering } from "../filters/chosen";
import { HistoryFilters, useChoices } from "../filters/HistoryFilters";
import type { Place } from "../settings/place";
import { More } from "../ui/More";
import { Section } from "../ui/parts";
import { useReadingPlace } from "../ui/readingPlace";
import { Empty, Loaded } from "../ui/states";
import "./audit.css";
import { AuditEvent } from "./AuditEvent";

const FORMATS = { jsonl: "JSON Lines", csv: "CSV" };

export function Audit({ workspace: { slug } }: Place) {
  const filtering = useFiltering(HISTORY);
  const filter = toApi(filtering.chosen);
  const place = useReadingPlace(JSON.stringify([slug, filter]));
  const read = usePages(AuditEventsDocument, { slug, filter }, (data) => data.workspace.page, {
    place,
    // The trail has events that are not in the manager's own feed, so nothing announces them.
    polled: true,
    revision: (query) => query(AuditNewestDocument, { slug }),
  });
  const choices = useChoices(
    ["audit", slug],
    async () => (await hub.query(AuditChoicesDocument, { slug })).workspace,
  );

  const newest = new Map(read.data?.nodes.toReversed().map(({ id, item }) => [item?.id, id]));

  const parameters = filtering.filtered ? `?${new URLSearchParams(filter)}` : "";
  const downloads = Object.entries(FORMATS).map(([format, name]) => (
    <a
      key={format}
      className="button"
      href={`v1/workspaces/${encodeURIComponent(slug)}/audit.${format}${parameters}`}
      download
      aria-label={`Download as ${name}`}
    >
      <Download /> {name}
    </a>
  ));

  return (
    <Section
      title="Audit trail"
      hint="Everything that happened here, newest first. Items are shown as they stand now. A download has the events that pass the filters."
      action={downloads}
    >
      <HistoryFilters filtering={filtering} choices={choices} />
      <Loaded read={read}>
        {({ nodes, ...list }) =>
          nodes.length === 0 ? (
            <Empty icon={SearchX} title="Nothing matches">
              Try other words, or fewer filters.
            </Empty>
          ) : (
            <div ref={place.ref} className="stack">
              <ol className="rows" aria-label="Events">
                {nodes.map((event) => (
                  <AuditEvent
                    key={event.id}
                    event={event}
                    slug={slug}
                    newestOfItem={newest.get(event.item?.id)}
                  />
                ))}
              </ol>
              <More list={list}>Show older</More>
            </div>
          )
        }
      </Loaded>
    </Section>
  );
}
