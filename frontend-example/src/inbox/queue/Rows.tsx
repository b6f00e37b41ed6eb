import { CheckCheck } from "lucide-react";
import { useCallback, useState } from "react";
import { useViewer } from "../api/viewer";
import { Empty } from "../ui/states";
import { Abandoned } from "./Abandoned";
import { useAddress } from "./address";
import { isFiltered, type Chosen } from "./Filters";
import { FloodHeading } from "./FloodHeading";
import { foldFloods, type Flood, type Line } from "./floods";
import type { Item } from "./items";
import { Row } from "./Row";
import { useStepping } from "./stepping";
import { StopFlood } from "./StopFlood";

export function Rows({ items, filters }: { items: Item[]; filters: Chosen }) {
  const { settled, workspace, openId, itemAt } = useAddress();
  const mixed = useViewer().workspaces.length > 1 && !workspace;
  const [folds, setFolds] = useState<Record<string, boolean>>({});
  const [abandonedFold, setAbandonedFold] = useState<boolean>();
  const [stopping, setStopping] = useState<Flood>();
  // When rows are grouped automatically, those that the reader has opened stay visible.
  const [visited, setVisited] = useState<ReadonlySet<string>>(new Set());
  const visit = useCallback((id: string) => setVisited((old) => new Set(old).add(id)), []);

  const abandoned = settled ? [] : items.filter((item) => item.abandonedAt);
  const abandonedFolded = abandonedFold ?? !filters.search;
  const lines: Line[] = settled
    ? items.map((item) => ({ item }))
    : foldFloods(
        items.filter((item) => !item.abandonedAt),
        (agentId) => folds[agentId] ?? !filters.agentId,
        (id) => id === openId || visited.has(id),
      );
  // Folded, they are left out even if one is open, so that `j` goes on from where that one was.
  useStepping([
    ...(abandonedFolded ? [] : abandoned.map((item) => item.id)),
    ...lines.flatMap((line) => ("item" in line ? line.item.id : [])),
  ]);

  function toggle({ agent, folded }: Flood) {
    setFolds({ ...folds, [agent.id]: !folded });
    setVisited(new Set());
  }

  const row = (line: { item: Item; inFlood?: boolean }) => (
    <Row
      key={line.item.id}
      {...line}
      href={itemAt(line.item.id)}
      current={line.item.id === openId}
      withWorkspace={mixed}
      onVisit={visit}
    />
  );

  return (
    <>
      {abandoned.length > 0 && (
        <Abandoned
          items={abandoned}
          narrowed={Boolean(workspace) || isFiltered(filters)}
          folded={abandonedFolded}
          onToggle={() => setAbandonedFold(!abandonedFolded)}
        >
          {abandoned.filter(({ id }) => !abandonedFolded || id === openId).map((item) => row({ item }))}
        </Abandoned>
      )}
      {lines.length === 0 && <Empty icon={CheckCheck} title="Nothing here needs an answer" />}
      <ul aria-label="Items">
        {lines.map((line) =>
          "item" in line ? (
            row(line)
          ) : (
            <FloodHeading key={line.flood.agent.id} {...line} onToggle={toggle} onStop={setStopping} />
          ),
        )}
      </ul>
      {stopping && <StopFlood flood={stopping} onClose={() => setStopping(undefined)} />}
    </>
  );
}
