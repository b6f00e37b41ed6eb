import { useState } from "react";
import { PolicyLimitsDocument, type PolicyLimitsQuery } from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { amount, span } from "../ui/amounts";
import { Name, Section } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Loaded } from "../ui/states";

type Usage = PolicyLimitsQuery["workspace"]["policyLimits"][number];

const SHOWN = 10;

export function Limits({ slug }: { slug: string }) {
  const read = useLiveQuery(PolicyLimitsDocument, { slug }, { polled: true });
  return (
    <Section
      title="Limits"
      hint="How much each allow rule in force has let through. Past its limit, the rule does not match."
    >
      <Loaded read={read}>
        {({ workspace: { policyLimits } }) =>
          policyLimits.length ? (
            <FullestFirst limits={policyLimits} />
          ) : (
            <p className="card muted">No rule in force allows anything.</p>
          )
        }
      </Loaded>
    </Section>
  );
}

/** A short list keeps the policy's order. */
function FullestFirst({ limits }: { limits: Usage[] }) {
  const [all, setAll] = useState(false);
  const ordered = limits.length > SHOWN ? limits.toSorted((a, b) => shareUsed(b) - shareUsed(a)) : limits;
  const shown = all ? ordered : ordered.slice(0, SHOWN);
  return (
    <>
      <ul className="rows">
        {shown.map((usage) => (
          <Limit key={`${usage.agent?.id} ${usage.rule}`} usage={usage} />
        ))}
      </ul>
      {shown.length < limits.length && (
        <div className="row">
          <button onClick={() => setAll(true)}>Show all {amount(limits.length)}</button>
          <small>These are the {SHOWN} fullest.</small>
        </div>
      )}
    </>
  );
}

function shareUsed({ calls, callsUsed, total, totalUsed }: Usage): number {
  return Math.max(calls ? callsUsed / calls : 0, total ? (totalUsed ?? 0) / total : 0);
}

function Limit({ usage }: { usage: Usage }) {
  const { rule, byAgent, agent, perSeconds, calls, callsUsed, total, totalUsed } = usage;
  const reached = shareUsed(usage) >= 1;
  return (
    <li className="row policy-limit">
      <div className="entry-line-text">
        <div className="row">
          <Name>{rule}</Name>
          {reached && <span className="tag warn">Reached</span>}
        </div>
        <small>
          In the last {span(perSeconds).replace(/^1 /, "")}, for{" "}
          {agent ? <Plain>{agent.name}</Plain> : byAgent ? "each agent" : "all agents together"}
        </small>
      </div>
      <div className="policy-meters">
        {calls !== null && <Meter used={callsUsed} most={calls} unit="calls" />}
        {total !== null && <Meter used={totalUsed ?? 0} most={total} unit="in total" />}
        {calls === null && total === null && <small>No limit</small>}
      </div>
    </li>
  );
}

function Meter({ used, most, unit }: { used: number; most: number; unit: string }) {
  return (
    <div>
      <small>
        {amount(used)} of {amount(most)} {unit}
      </small>
      <div className={used >= most ? "policy-meter full" : "policy-meter"}>
        <div style={{ width: `${used >= most ? 100 : (100 * used) / most}%` }} />
      </div>
    </div>
  );
}
