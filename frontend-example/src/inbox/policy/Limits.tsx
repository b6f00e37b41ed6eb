import { PolicyLimitsDocument, type PolicyLimitsQuery } from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { amount, span } from "../ui/amounts";
import { Name, Section } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Loaded } from "../ui/states";

type Usage = PolicyLimitsQuery["workspace"]["policyLimits"][number];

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
            <ul className="rows">
              {policyLimits.map((usage) => (
                <Limit key={`${usage.agent?.id} ${usage.rule}`} usage={usage} />
              ))}
            </ul>
          ) : (
            <p className="card muted">No rule in force allows anything.</p>
          )
        }
      </Loaded>
    </Section>
  );
}

function Limit({
  usage: { rule, byAgent, agent, perSeconds, calls, callsUsed, total, totalUsed },
}: {
  usage: Usage;
}) {
  const reached = (calls !== null && callsUsed >= calls) || (total !== null && (totalUsed ?? 0) >= total);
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
