import { CheckCheck, X } from "lucide-react";
import { useState, type ChangeEvent } from "react";
import type { Chosen } from "../filters/chosen";
import { useKey } from "../ui/keys";
import { Empty } from "../ui/states";
import { Abandoned } from "./Abandoned";
import { useAddress } from "./address";
import { ClearDialog, type Clearing } from "./ClearDialog";
import { FloodHeading } from "./FloodHeading";
import { foldFloods, type Flood } from "./floods";
import type { Item } from "./items";
import { Row, useRowProps } from "./Row";
import { idsOf, useSelection } from "./selection";
import { SelectionBar } from "./SelectionBar";
import { useStepping } from "./stepping";
import { StopFlood } from "./StopFlood";

/** The open items: folded by agent, with the abandoned ones apart, and each with a box to select it. */
export function OpenRows({ items, chosen }: { items: Item[]; chosen: Chosen }) {
  const { workspace, openId } = useAddress();
  const rowProps = useRowProps();
  const [folds, setFolds] = useState<Record<string, boolean>>({});
  const [abandonedFold, setAbandonedFold] = useState(true);
  const [stopping, setStopping] = useState<Flood>();
  const [clearing, setClearing] = useState<Clearing>();
  const [report, setReport] = useState<string>();
  // When rows are grouped automatically, those that the reader has been at stay visible.
  const [visited, setVisited] = useState<ReadonlySet<string>>(new Set());
  const visit = (id?: string) => id && !visited.has(id) && setVisited(new Set(visited).add(id));
  visit(openId);

  const searching = Boolean(chosen.q);
  const abandoned = items.filter((item) => item.abandonedAt);
  const abandonedFolded = abandonedFold && !searching;
  const lines = foldFloods(
    items.filter((item) => !item.abandonedAt),
    (agentId) => !searching && (folds[agentId] ?? !chosen.agent),
    (id) => visited.has(id),
  );
  const awaited = lines.flatMap((line) => ("item" in line ? line.item : []));
  const selection = useSelection(awaited);
  useStepping(
    idsOf(abandonedFolded ? awaited : [...abandoned, ...awaited]),
    abandonedFolded ? idsOf(abandoned) : [],
  );
  useKey("x", () => selection.toggle(rowOf(document.activeElement) ?? openId ?? ""));

  function toggle({ agent, folded }: Flood) {
    setFolds({ ...folds, [agent.id]: !folded });
    setVisited(new Set());
  }
  // The list hears its rows' boxes, so that a thousand rows need no handlers and are not drawn again.
  function tick({ target, nativeEvent }: ChangeEvent) {
    selection.toggle(rowOf(target) ?? "", (nativeEvent as MouseEvent).shiftKey);
  }
  function cleared(done: Item[], text: string) {
    selection.set(done, false);
    setReport(text);
  }

  return (
    <>
      {abandoned.length > 0 && (
        <Abandoned
          items={abandoned}
          narrowed={Boolean(workspace) || Object.keys(chosen).length > 0}
          folded={abandonedFolded}
          onToggle={searching ? undefined : () => setAbandonedFold(!abandonedFolded)}
        >
          {abandoned
            .filter(({ id }) => !abandonedFolded || id === openId)
            .map((item) => (
              <Row key={item.id} {...rowProps(item)} />
            ))}
        </Abandoned>
      )}
      {abandoned.length > 0 && lines.length === 0 && (
        <Empty icon={CheckCheck} title="Nothing here needs an answer" />
      )}
      {/* oxlint-disable-next-line jsx-a11y/no-noninteractive-element-interactions -- The events come from its rows. */}
      <ul aria-label="Items" onChange={tick} onFocus={({ target }) => visit(rowOf(target))}>
        {lines.map((line) =>
          "item" in line ? (
            !line.hidden && (
              <Row
                key={line.item.id}
                {...rowProps(line.item)}
                inFlood={line.inFlood}
                selected={selection.has(line.item.id)}
              />
            )
          ) : (
            <FloodHeading
              key={line.flood.agent.id}
              flood={line.flood}
              selection={selection}
              onToggle={searching ? undefined : toggle}
              onStop={setStopping}
              onClear={setClearing}
            />
          ),
        )}
      </ul>
      <div className="queue-foot">
        {report && (
          <div className="queue-report">
            <output className="grow">{report}</output>
            <button
              type="button"
              className="quiet icon"
              aria-label="Close this message"
              onClick={() => setReport(undefined)}
            >
              <X />
            </button>
          </div>
        )}
        {selection.selected.length > 0 && <SelectionBar selection={selection} onClear={setClearing} />}
      </div>
      {stopping && <StopFlood flood={stopping} onClose={() => setStopping(undefined)} />}
      {clearing && <ClearDialog {...clearing} onDone={cleared} onClose={() => setClearing(undefined)} />}
    </>
  );
}

function rowOf(element: Element | null): string | undefined {
  return element?.closest<HTMLElement>("[data-row]")?.dataset.row;
}
