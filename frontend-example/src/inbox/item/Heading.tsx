import { Bot } from "lucide-react";
import type { ItemDetailFragment } from "../api/generated";
import { Plain } from "../ui/Plain";
import { Time } from "../ui/Time";
import { CopyLink } from "./CopyLink";
import { RuleName } from "./RuleName";
import { isAwaited } from "./state";

export function Heading({ item }: { item: ItemDetailFragment }) {
  const deadline = item.hold.expiresAt;
  const awaited = isAwaited(item);
  return (
    <header className="item-heading">
      <p className="muted">
        <Bot />{" "}
        <strong>
          <Plain>{item.raisedBy.name}</Plain>
        </strong>{" "}
        in <Plain>{item.workspace.name}</Plain> {awaited ? "asks" : "asked"}{" "}
        {item.kind === "APPROVAL" ? "for approval" : "a question"}
        {item.requestedBy && (
          <>
            {" "}
            on behalf of <Plain>{item.requestedBy.name}</Plain>
          </>
        )}
      </p>
      <h1>
        <Plain>{item.title}</Plain>
      </h1>
      <div className="row">
        {item.priority === "URGENT" && <span className="tag danger">Urgent</span>}
        {item.priority === "HIGH" && <span className="tag warn">High priority</span>}
        <span className="tag">
          {awaited ? "Waiting for" : "Asked"} <Time at={item.raisedAt} bare={awaited} />
        </span>
        {deadline && !item.answer && (
          <span className="tag warn">
            Expires in <Time at={deadline} bare />
          </span>
        )}
        {item.escalatesAt && (
          <span className="tag">
            Escalates in <Time at={item.escalatesAt} bare />
          </span>
        )}
        {item.targets.map((role) => (
          <span key={role.id} className="tag">
            To <Plain>{role.name}</Plain>
          </span>
        ))}
        <CopyLink itemId={item.id} />
      </div>
      {item.rule?.effect === "ASK" && (
        <small>
          Routed by <RuleName rule={item.rule} slug={item.workspace.slug} />
        </small>
      )}
    </header>
  );
}
