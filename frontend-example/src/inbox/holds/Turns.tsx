import { RefreshCw } from "lucide-react";
import { useState } from "react";
import { HoldsTurnsDocument, type HoldsTurnFragment } from "../api/generated";
import { hub } from "../api/hub";
import { may, useViewer } from "../api/viewer";
import { Loaded } from "../ui/states";
import { useShowing } from "./inView";
import { AgentPicker, likeliest, WorkspacePicker } from "./pickers";
import { TurnRow } from "./TurnRow";
import { usePages } from "../api/pages";

type Props = { onDiscard: (turn: HoldsTurnFragment) => void };

/** For managers: a chosen agent's unfinished turns. */
export function Turns({ onDiscard }: Props) {
  const viewer = useViewer();
  const managed = viewer.workspaces.filter(({ slug }) => may(viewer, "WORKSPACES_MANAGE", slug));
  const [chosen, choose] = useState({ slug: "", agentId: "" });
  const { slug, agentId } = managed.some((own) => own.slug === chosen.slug)
    ? chosen
    : { slug: likeliest(managed), agentId: "" };
  // Until someone picks, the workspace is only a guess.
  useShowing(slug === chosen.slug ? chosen : {});
  if (managed.length === 0) return null;

  return (
    <section className="stack">
      <header className="row spread">
        <div className="grow">
          <h2>Unfinished turns</h2>
          <p className="muted">Work that an agent has stored at the hub, and what it waits for.</p>
        </div>
        {/* Parking, claiming and finishing make no event, so nothing announces them. */}
        {agentId && (
          <button type="button" className="quiet icon" aria-label="Refresh the turns" onClick={hub.refresh}>
            <RefreshCw />
          </button>
        )}
      </header>
      <div className="row holds-pickers">
        {managed.length > 1 && (
          <WorkspacePicker among={managed} slug={slug} onPick={(to) => choose({ slug: to, agentId: "" })} />
        )}
        <AgentPicker
          slug={slug}
          value={agentId}
          onChange={(event) => choose({ slug, agentId: event.target.value })}
        />
      </div>
      {agentId && <TurnList key={agentId} agentId={agentId} onDiscard={onDiscard} />}
    </section>
  );
}

function TurnList({ agentId, onDiscard }: { agentId: string } & Props) {
  const read = usePages(HoldsTurnsDocument, { agentId }, (data) => data.turns);
  return (
    <Loaded read={read}>
      {({ nodes, hasMore }) =>
        nodes.length > 0 ? (
          <>
            <ul className="rows" aria-label="Unfinished turns">
              {nodes.map((turn) => (
                <TurnRow key={turn.id} turn={turn} onDiscard={() => onDiscard(turn)} />
              ))}
            </ul>
            {hasMore && (
              <button type="button" onClick={read.more}>
                Show more turns
              </button>
            )}
          </>
        ) : (
          <p className="note">This agent has no unfinished turns.</p>
        )
      }
    </Loaded>
  );
}
