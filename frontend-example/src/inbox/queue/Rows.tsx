import { useCallback, useState } from "react";
import { useViewer } from "../api/viewer";
import { useAddress } from "./address";
import { FloodHeading } from "./FloodHeading";
import { foldFloods, type Flood, type Line } from "./floods";
import type { Item } from "./items";
import { Row } from "./Row";
import { useStepping } from "./stepping";
import { StopFlood } from "./StopFlood";

export function Rows({ items, startUnfolded }: { items: Item[]; startUnfolded: boolean }) {
  const { settled, workspace, openId, itemAt } = useAddress();
  const mixed = useViewer().workspaces.length > 1 && !workspace;
  const [folds, setFolds] = useState<Record<string, boolean>>({});
  const [stopping, setStopping] = useState<Flood>();
  // When rows are grouped automatically, those that the reader has opened stay visible.
  const [visited, setVisited] = useState<ReadonlySet<string>>(new Set());
  const visit = useCallback((id: string) => setVisited((old) => new Set(old).add(id)), []);

  const lines: Line[] = settled
    ? items.map((item) => ({ item }))
    : foldFloods(
        items,
        (agentId) => folds[agentId] ?? !startUnfolded,
        (id) => id === openId || visited.has(id),
      );
  useStepping(lines.flatMap((line) => ("item" in line ? line.item.id : [])));

  function toggle({ agent, folded }: Flood) {
    setFolds({ ...folds, [agent.id]: !folded });
    setVisited(new Set());
  }

  return (
    <>
      <ul aria-label="Items">
        {lines.map((line) =>
          "item" in line ? (
            <Row
              key={line.item.id}
              {...line}
              href={itemAt(line.item.id)}
              current={line.item.id === openId}
              withWorkspace={mixed}
              onVisit={visit}
            />
          ) : (
            <FloodHeading key={line.flood.agent.id} {...line} onToggle={toggle} onStop={setStopping} />
          ),
        )}
      </ul>
      {stopping && <StopFlood flood={stopping} onClose={() => setStopping(undefined)} />}
    </>
  );
}
