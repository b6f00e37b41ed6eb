import { SettingsMadeByDocument } from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { Entry } from "../ui/parts";
import { Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { AgentActions } from "./Agents";
import { DeleteWebhook } from "./Webhooks";

/** The agents and webhooks whose secrets a person was shown. */
export function MadeBy({ id, withActions }: { id: string; withActions?: boolean }) {
  const read = useLiveQuery(SettingsMadeByDocument, { id });
  return (
    <Loaded read={read}>
      {({ person: { agents, webhooks } }) =>
        agents.length + webhooks.length ? (
          <>
            <p>They made these, and may have kept the secrets. Disabling a person leaves them working.</p>
            <ul className="rows">
              {agents.map((agent) => (
                <Entry key={agent.id} name={agent.name} detail={made("Agent", agent.createdAt)}>
                  {withActions && <AgentActions id={agent.id} name={agent.name} />}
                </Entry>
              ))}
              {webhooks.map((webhook) => (
                <Entry key={webhook.id} name={webhook.url} detail={made("Webhook", webhook.createdAt)}>
                  {withActions && <DeleteWebhook id={webhook.id} url={webhook.url} />}
                </Entry>
              ))}
            </ul>
          </>
        ) : (
          <p className="muted">No agent or webhook that they made is still working.</p>
        )
      }
    </Loaded>
  );
}

function made(what: string, at: string) {
  return (
    <>
      {what}, added <Time at={at} />
    </>
  );
}
