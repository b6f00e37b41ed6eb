import { SettingsDeliveriesDocument, SettingsRedeliverDocument } from "../api/generated";
import { usePages } from "../api/pages";
import { Action } from "../ui/Action";
import { PagedList } from "../ui/PagedList";
import { Entry, Name } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Loaded } from "../ui/states";
import { Time } from "../ui/Time";

/** A webhook's log, newest try first. */
export function Deliveries({ id }: { id: string }) {
  const read = usePages(SettingsDeliveriesDocument, { id }, (data) => data.webhook.page);
  return (
    <Loaded read={read}>
      {(list) =>
        list.nodes.length ? (
          <PagedList list={list}>
            {({ id: attempt, eventId, kind, at, status, failure }) => (
              <Entry
                key={attempt}
                name={kind}
                tags={
                  <span className={failure ? "tag danger" : "tag good"}>
                    {failure ? "Failed" : "Delivered"}
                    {status && ` · ${status}`}
                  </span>
                }
                detail={
                  <>
                    <Time at={at} /> · <Plain>{failure ?? eventId}</Plain>
                  </>
                }
              >
                <Action
                  title="Redeliver"
                  about={kind}
                  mutation={SettingsRedeliverDocument}
                  variables={() => ({ id, eventId })}
                >
                  <p>
                    This <Name>{kind}</Name> event is sent once more, with the same <code>webhook-id</code>:{" "}
                    {eventId}. If it has not been delivered yet, it is only tried now.
                  </p>
                </Action>
              </Entry>
            )}
          </PagedList>
        ) : (
          <p className="muted">No event has been sent to it yet.</p>
        )
      }
    </Loaded>
  );
}
