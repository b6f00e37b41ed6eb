import { TriangleAlert } from "lucide-react";
import { Link } from "wouter";
import { messageOf } from "../api/hub";
import { useViewer } from "../api/viewer";
import { settingsPath } from "../settings/place";
import { counted } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { Time } from "../ui/Time";
import { useAddress } from "./address";
import "./unattended.css";
import { useUnattended, whyUnattended, type UnattendedItem } from "./unattendedItems";

// A flood of these must not push the manager's own items off the screen.
const AT_FIRST = 3;

/** For managers: the open items that too few people can answer, whichever workspace or filter is chosen. */
export function Unattended() {
  const { data: list, error } = useUnattended(undefined, AT_FIRST);
  if (!list?.nodes.length)
    return (
      error && (
        <p className="queue-unattended" role="alert">
          Items that nobody can answer could not be checked for. {messageOf(error)}
        </p>
      )
    );
  const count = list.totalCount ?? list.nodes.length;
  return (
    <section className="queue-unattended" aria-label="Items that nobody can answer">
      <h2 className="row">
        <TriangleAlert /> Nobody can answer {counted(count, "item")}
      </h2>
      <ul>
        {list.nodes.map((item) => (
          <Row key={item.id} item={item} />
        ))}
      </ul>
      {list.hasMore && (
        <button type="button" className="quiet" onClick={list.more}>
          Show more ({count - list.nodes.length} left)
        </button>
      )}
      <Refusal error={list.moreError} />
    </section>
  );
}

function Row({ item }: { item: UnattendedItem }) {
  const { itemAt, openId } = useAddress();
  const inOthers = useViewer().workspaces.some(({ slug }) => slug !== item.workspace.slug);
  return (
    <li>
      <Link href={itemAt(item.id)} aria-current={item.id === openId || undefined}>
        <b>
          <Plain>{item.title}</Plain>
        </b>
        <small>
          <Plain>{whyUnattended(item)}</Plain>
        </small>
        <small>
          <Plain>{item.raisedBy.name}</Plain> ·{" "}
          {inOthers && (
            <>
              <Plain>{item.workspace.name}</Plain> ·{" "}
            </>
          )}
          <Time at={item.raisedAt} />
          {item.abandonedAt && " · Abandoned"}
        </small>
      </Link>
      <Link
        className="button"
        href={settingsPath(item.workspace.slug, "members")}
        aria-label={`Fix: ${item.title}`}
      >
        Fix
      </Link>
    </li>
  );
}
