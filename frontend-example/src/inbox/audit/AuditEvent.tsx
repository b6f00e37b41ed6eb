import type { ReactNode } from "react";
import { AuditItemDocument, type AuditEventFragment as Event } from "../api/generated";
import { useSnapshot } from "../api/snapshots";
import { PolicyDetails } from "../feed/PolicyDetails";
import { Sentence } from "../feed/Sentence";
import { OutcomeTags } from "../filters/outcomes";
import { Unfolding } from "../settings/Unfolding";
import { Plain } from "../ui/Plain";
import { Loaded } from "../ui/states";
import { accountOf, type People } from "./accounts";
import { AuditItem } from "./AuditItem";

const TO_THE_SECOND = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });

type Props = {
  event: Event;
  slug: string;
  /** The id of the newest listed event of the same item. */
  newestOfItem?: string;
};

export function AuditEvent({ event, slug, newestOfItem }: Props) {
  const { kind, at, summary, body, item, actor, people } = event;
  const account = accountOf(actor, people);
  const words = (kind === "notice.posted" ? [summary, body] : [body]).filter(Boolean).join("\n");
  const line = (toggle?: ReactNode) => (
    <li className="row audit-event" data-row={event.id}>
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
            <time dateTime={at}>{TO_THE_SECOND.format(new Date(at))}</time> · {kind}
            {account && (
              <>
                {" · "}
                <Plain>{account}</Plain>
              </>
            )}
          </small>
          {item && kind === "item.settled" && <OutcomeTags item={item} withAutomatic />}
        </div>
      </div>
      {toggle && <div className="row entry-line-buttons">{toggle}</div>}
    </li>
  );
  if (!item) return line();
  return (
    <Unfolding label="Item" about={summary} line={line}>
      <WholeItem slug={slug} id={item.id} basis={JSON.stringify([item, newestOfItem])} people={people} />
    </Unfolding>
  );
}

/** Arguments can be megabytes long, so the item is read again only when `basis` shows that it has changed. */
function WholeItem({ slug, id, basis, people }: { slug: string; id: string; basis: string; people: People }) {
  const read = useSnapshot(AuditItemDocument, { slug, id }, { basis });
  return (
    <Loaded read={read}>
      {({ workspace }) => <AuditItem item={workspace.auditedItem} people={people} />}
    </Loaded>
  );
}
