import { MessageCircleQuestion, ShieldCheck } from "lucide-react";
import { memo } from "react";
import { Link } from "wouter";
import { useViewer } from "../api/viewer";
import { OutcomeTags } from "../filters/outcomes";
import { Plain } from "../ui/Plain";
import { Moment, Time } from "../ui/Time";
import { useAddress } from "./address";
import type { Item } from "./items";
import { rowId } from "./stepping";

const PRIORITIES: Record<string, [label: string, tone?: string]> = {
  URGENT: ["Urgent", "danger"],
  HIGH: ["High", "warn"],
  LOW: ["Low"],
};

type Props = {
  item: Item;
  href: string;
  current: boolean;
  withWorkspace: boolean;
  inFlood?: boolean;
  /** Left out, the row has no box. The list around it handles the box's changes. */
  selected?: boolean;
};

/** What each row of the list in the address is given. */
export function useRowProps() {
  const { workspace, openId, itemAt } = useAddress();
  const withWorkspace = useViewer().workspaces.length > 1 && !workspace;
  return (item: Item): Props => ({ item, href: itemAt(item.id), current: item.id === openId, withWorkspace });
}

/** It has no button, so if the list moves just before a tap, at worst the wrong item opens. */
export const Row = memo(function Row({ item, href, current, inFlood, withWorkspace, selected }: Props) {
  const [tag, tone = ""] = item.abandonedAt ? ["Abandoned"] : (PRIORITIES[item.priority] ?? []);
  const question = item.kind === "QUESTION";
  return (
    <li className={inFlood ? "queue-row in-flood" : "queue-row"} data-row={item.id}>
      {selected !== undefined && (
        <label className="queue-tick">
          <input
            type="checkbox"
            aria-label={`Select ${item.title}`}
            checked={selected}
            disabled={!item.canAnswer}
            readOnly
          />
        </label>
      )}
      <Link id={rowId(item.id)} href={href} aria-current={current || undefined}>
        {question ? <MessageCircleQuestion /> : <ShieldCheck />}
        <span className="for-readers">{question ? "Question:" : "Approval:"}</span>
        <span className="queue-title">
          <Plain>{item.title}</Plain>
        </span>
        <span className="queue-tags">
          {item.answer ? <OutcomeTags item={item} /> : tag && <span className={`tag ${tone}`}>{tag}</span>}
        </span>
        <small className="queue-source">
          {item.answer?.automatic && "Automatic · "}
          <Plain>{item.raisedBy.name}</Plain>
          {item.answer && !item.answer.automatic && item.answer.outcome !== "EXPIRED" && (
            <>
              {" · by "}
              <Plain>{item.answer.by.name}</Plain>
            </>
          )}
          {!item.answer &&
            item.approvalsRequired > 1 &&
            ` · ${item.approvedBy.length} of ${item.approvalsRequired} approvals`}
          {withWorkspace && (
            <>
              {" · "}
              <Plain>{item.workspace.name}</Plain>
            </>
          )}
        </small>
        <small className="queue-age">
          {item.answer ? <Moment at={item.answer.at} /> : <Time at={item.raisedAt} />}
        </small>
      </Link>
    </li>
  );
}, sameContent);

/** Each read makes new objects, so rows are compared by what they hold. */
function sameContent(old: Props, next: Props): boolean {
  return JSON.stringify(old) === JSON.stringify(next);
}
