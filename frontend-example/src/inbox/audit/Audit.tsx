import { Download } from "lucide-react";
import type { ReactNode } from "react";
import {
  SettingsAuditArgumentsDocument,
  SettingsAuditDocument,
  type SettingsAuditEventFragment,
} from "../api/generated";
import { usePages } from "../api/pages";
import { useSnapshot } from "../api/snapshots";
import { PolicyDetails } from "../feed/PolicyDetails";
import { Sentence } from "../feed/Sentence";
import { Section } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Loaded } from "../ui/states";
import { accountOf } from "./accounts";
import { AuditItem, ItemTags } from "./AuditItem";
import type { Place } from "./place";
import { Unfolding } from "./Unfolding";

const MOMENT = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });
const FORMATS = { jsonl: "JSON Lines", csv: "CSV" };

export function Audit({ workspace: { slug } }: Place) {
  const read = usePages(SettingsAuditDocument, { slug }, (data) => data.workspace.page);
  const downloads = Object.entries(FORMATS).map(([format, name]) => (
    <a
      key={format}
      className="button"
      href={`v1/workspaces/${encodeURIComponent(slug)}/audit.${format}`}
      download
      aria-label={`Download as ${name}`}
    >
      <Download /> {name}
    </a>
  ));

  return (
    <Section
      title="Audit trail"
      hint="Everything that happened here, newest first. Items are shown as they stand now."
      action={downloads}
    >
      <Loaded read={read}>
        {({ nodes, hasMore, more }) => (
          <>
            <ol className="rows">
              {nodes.map((event, index) => (
                <Event
                  key={event.id}
                  event={event}
                  slug={slug}
                  older={nodes[index + 1]}
                  newer={nodes[index - 1]}
                />
              ))}
            </ol>
            {hasMore && (
              <button type="button" onClick={more}>
                Show older
              </button>
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}

type AuditEvent = SettingsAuditEventFragment;
type Props = { event: AuditEvent; slug: string; older?: AuditEvent; newer?: AuditEvent };

function Event(props: Props) {
  const { event, slug } = props;
  const { kind, at, summary, body, item, actor, people } = event;
  const account = accountOf(actor, people);
  const words = (kind === "notice.posted" ? [summary, body] : [body]).filter(Boolean).join("\n");
  const line = (toggle?: ReactNode) => (
    <li className="row settings-event">
      <div className="entry-line-text">
        <p>
          <Sentence event={event} />
        </p>
        {words && (
          <blockquote>
            <Plain>{words}</Plain>
          </blockquote>
        )}
        <PolicyDetails details={event.details} slug={slug} />
        <div className="row">
          <small>
            <time dateTime={at}>{MOMENT.format(new Date(at))}</time> · {kind}
            {account && (
              <>
                {" · "}
                <Plain>{account}</Plain>
              </>
            )}
          </small>
          {item && kind === "item.settled" && <ItemTags item={item} />}
        </div>
      </div>
      {toggle && <div className="row entry-line-buttons">{toggle}</div>}
    </li>
  );
  if (!item) return line();
  return (
    <Unfolding label="Item" about={summary} line={line}>
      <ItemWithArguments {...props} item={item} />
    </Unfolding>
  );
}

/** A manager may see the item only through the trail, so its event is read again from a neighbour's cursor. */
function ItemWithArguments({
  event,
  slug,
  older,
  newer,
  item,
}: Props & { item: NonNullable<AuditEvent["item"]> }) {
  const read = useSnapshot(
    SettingsAuditArgumentsDocument,
    { slug, after: (older ?? newer ?? event).cursor, newestFirst: !older },
    { basis: String(Boolean(item.answer?.edited)) },
  );
  return (
    <Loaded read={read}>
      {({ workspace }) => {
        const found = workspace.auditTrail.nodes.find(({ id }) => id === event.id)?.item;
        if (!found) return <p className="muted">This item’s history has been pruned. Load the page again.</p>;
        return (
          <AuditItem
            item={item}
            people={event.people}
            asked={found.argumentsText}
            approved={found.answer?.argumentsText}
          />
        );
      }}
    </Loaded>
  );
}
