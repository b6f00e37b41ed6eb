import type { ReactNode } from "react";
import type { PolicyRefusedFragment, PolicyReplayQuery } from "../api/generated";
import { Call } from "../item/Call";
import { Changes } from "../item/Changes";
import { changesBetween } from "../item/difference";
import "../item/item.css";
import { Unfolding } from "../settings/Unfolding";
import { amount } from "../ui/amounts";
import { Figures } from "../ui/Figures";
import { counted, Entry } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Time } from "../ui/Time";

export const REPLAYED_DAYS = 30;
// The most refused calls that the hub lists.
const MOST_REFUSED = 50;
const MOST_UNUSED = 20;

/** What a draft would have decided. The calls that a person refused and it would allow come first. */
export function Replay({ test }: { test: PolicyReplayQuery["workspace"]["testPolicy"] }) {
  const { calls, allowed, asked, denied, truncated, allowedButRefused: refused, unusedRules } = test;
  if (calls === 0 && !truncated)
    return <p className="note">There was no call in the last {REPLAYED_DAYS} days to replay.</p>;
  return (
    <>
      {refused.length > 0 ? (
        <section className="stack" aria-label="Refused calls that it would allow">
          <p className="note danger">
            It would allow {(truncated || refused.length >= MOST_REFUSED) && "at least "}
            {counted(refused.length, "call")} that a person denied or edited.
          </p>
          <ul className="rows">
            {refused.map((item) => (
              <Refused key={item.id} item={item} />
            ))}
          </ul>
        </section>
      ) : (
        <p className={truncated ? "note" : "note good"}>
          It would allow no {truncated && "replayed "}call that a person denied or edited.
        </p>
      )}
      {truncated && (
        <p className="note warn">There were too many calls to replay, so the older ones are left out.</p>
      )}
      <h3>
        Replay of the {truncated && "newest "}
        {amount(calls)} {calls === 1 ? "call" : "calls"} of the last {REPLAYED_DAYS} days
      </h3>
      <Figures
        values={{ Allowed: amount(allowed), "Sent to a person": amount(asked), Denied: amount(denied) }}
      />
      {unusedRules.length > 0 && (
        <p className="muted">
          Rules that decided none of them:{" "}
          <Plain>
            {unusedRules
              .slice(0, MOST_UNUSED)
              .map((name) => `“${name}”`)
              .join(", ")}
          </Plain>
          {unusedRules.length > MOST_UNUSED && ` and ${amount(unusedRules.length - MOST_UNUSED)} more`}
        </p>
      )}
    </>
  );
}

/** Shown here and not linked, since a manager's own roles may not let them open the item. */
function Refused({
  item: { title, tool, argumentsText, raisedBy, answer },
}: {
  item: PolicyRefusedFragment;
}) {
  const detail = answer && (
    <>
      <Plain>{raisedBy.name}</Plain> asked. <Plain>{answer.by.name}</Plain>{" "}
      {answer.edited ? "edited" : "denied"} it <Time at={answer.at} />
      {answer.text && (
        <>
          : “<Plain>{answer.text}</Plain>”
        </>
      )}
    </>
  );
  const line = (toggle: ReactNode) => (
    <Entry name={title} detail={detail}>
      {toggle}
    </Entry>
  );
  return (
    <Unfolding label="Call" about={title} line={line}>
      <Call tool={tool} argumentsText={argumentsText} />
      {answer?.edited && answer.argumentsText && (
        <Changes changes={changesBetween(argumentsText, answer.argumentsText)} />
      )}
    </Unfolding>
  );
}
