import { QueueWhoCanStopDocument } from "../api/generated";
import { useSnapshot } from "../api/snapshots";
import { may, useViewer } from "../api/viewer";
import { Plain } from "../ui/Plain";
import { floodsIn } from "./floods";
import type { Item } from "./items";

const EITHER = new Intl.ListFormat("en", { type: "disjunction" });

/** Clearing a flood does not end it. Someone who cannot stop its agent is told whom to ask. */
export function WhoCanStop({ items }: { items: Item[] }) {
  const viewer = useViewer();
  return [...floodsIn(items).values()]
    .map(([first]) => first!)
    .filter(({ workspace }) => !may(viewer, "AGENTS_INHIBIT", workspace.slug))
    .map((item) => <Advice key={item.raisedBy.id} item={item} />);
}

function Advice({ item: { raisedBy, workspace } }: { item: Item }) {
  const people = useSnapshot(QueueWhoCanStopDocument, { slug: workspace.slug }).data?.workspace
    .whoCanStopAgents;
  const names = EITHER.format(people?.map(({ name }) => name) ?? []);
  const advice = names ? `To stop it, ask ${names}.` : "To stop it, ask a manager of the workspace.";
  return (
    <p className="note">
      Your roles cannot stop <Plain>{raisedBy.name}</Plain>, so it may ask again. <Plain>{advice}</Plain>
    </p>
  );
}
