import { StandingRevokeDocument, type StandingFragment } from "../api/generated";
import { useViewer } from "../api/viewer";
import { readJson } from "../item/json";
import { JsonTree } from "../item/JsonTree";
import { Action } from "../ui/Action";
import { counted } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Time } from "../ui/Time";
import { Coverage, Sessions } from "./Coverage";

/** `brief` leaves out the arguments, for where they are already shown. */
export function StandingRow({ standing, brief }: { standing: StandingFragment; brief?: boolean }) {
  const { id, agent, tool } = standing;
  return (
    <li className="row standing-row">
      <div className="entry-line-text stack">
        <Facts standing={standing} />
        {!brief && <FixedArguments standing={standing} />}
      </div>
      <div className="row entry-line-buttons">
        <Action
          title="Revoke standing approval"
          label="Revoke"
          about={`${agent.name}, ${tool}`}
          danger
          mutation={StandingRevokeDocument}
          variables={() => ({ id })}
        >
          <Facts standing={standing} />
          <FixedArguments standing={standing} />
          <p className="muted">
            A person is asked about such calls again. What it approved and has not run yet will not run.
          </p>
        </Action>
      </div>
    </li>
  );
}

function FixedArguments({ standing: { argumentsText, sameArguments } }: { standing: StandingFragment }) {
  if (sameArguments?.length === 0) return null;
  return argumentsText ? <JsonTree json={readJson(argumentsText)} /> : <small>No arguments</small>;
}

function Facts({ standing }: { standing: StandingFragment }) {
  const { agent, tool, sameArguments, session, rule, by, givenAt, expiresAt, usesLeft } = standing;
  const own = by.id === useViewer().id;
  return (
    <div>
      <p>
        <Coverage agent={agent.name} tool={tool ?? ""} sameArguments={sameArguments} rule={rule} />, in{" "}
        <Sessions only={session} />
      </p>
      <small>
        {counted(usesLeft, "use")} left · ends in <Time at={expiresAt} bare /> · given by{" "}
        {own ? "you" : <Plain>{by.name}</Plain>} <Time at={givenAt} />
      </small>
    </div>
  );
}
