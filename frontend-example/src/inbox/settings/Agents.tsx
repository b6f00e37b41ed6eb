import {
  SettingsAgentsDocument,
  SettingsRevokeAgentDocument,
  SettingsRotateTokenDocument,
} from "../api/generated";
import { useViewer } from "../api/viewer";
import Connect from "../connect/Connect";
import { Plain } from "../ui/Plain";
import { Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { Action } from "../ui/Action";
import { usePages } from "../api/pages";
import { PagedList } from "../ui/PagedList";
import { Entry, Name, Section } from "../ui/parts";
import { AgentCap, capInWords } from "./caps";
import type { Place } from "./place";

export function Agents({ workspace, manages }: Place) {
  const { isOperator } = useViewer();
  const read = usePages(SettingsAgentsDocument, { slug: workspace.slug }, (data) => data.workspace.page);
  return (
    <>
      {manages && !workspace.archivedAt && <Connect workspace={workspace.slug} />}
      <Section title="Agents" hint="The programs that can ask here, each with a token of its own.">
        <Loaded read={read}>
          {(list) =>
            list.nodes.length ? (
              <PagedList list={list}>
                {({ id, name, cap, createdBy, createdAt }) => (
                  <Entry
                    key={id}
                    name={name}
                    tags={cap !== null && <span className="tag">{capInWords(cap)}</span>}
                    detail={
                      <>
                        Added by <Plain>{createdBy.name}</Plain> <Time at={createdAt} />
                      </>
                    }
                  >
                    {isOperator && <AgentCap id={id} name={name} cap={cap} />}
                    {manages && <AgentActions id={id} name={name} />}
                  </Entry>
                )}
              </PagedList>
            ) : (
              <p className="card muted">No agent is connected yet.</p>
            )
          }
        </Loaded>
      </Section>
    </>
  );
}

export function AgentActions({ id, name }: { id: string; name: string }) {
  return (
    <>
      <Action
        title="Rotate token"
        about={name}
        mutation={SettingsRotateTokenDocument}
        variables={() => ({ id })}
        secret={{
          name: "token",
          advice: "Give it to the agent in place of the old one.",
          from: (data) => data.rotateAgentToken?.token,
        }}
      >
        <p>
          The token of <Name>{name}</Name> stops working at once, and you get a new one. Its items stay open.
        </p>
      </Action>
      <Action
        title="Revoke agent"
        label="Revoke"
        about={name}
        danger
        mutation={SettingsRevokeAgentDocument}
        variables={() => ({ id })}
      >
        <p>
          This ends <Name>{name}</Name> for good: its token stops working, its open items are dismissed and
          its unfinished work is discarded.
        </p>
      </Action>
    </>
  );
}
