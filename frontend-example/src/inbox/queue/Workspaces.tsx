import { Link } from "wouter";
import { useLive } from "../api/live";
import { useViewer } from "../api/viewer";
import { Plain } from "../ui/Plain";
import { useAddress } from "./address";

/** How many open items the hub counts in one workspace, or in all. Undefined while offline. */
export function useOpenCount(slug: string | undefined): number | undefined {
  const { badge } = useLive();
  if (!badge || !slug) return badge?.count;
  return badge.workspaces.find((share) => share.slug === slug)?.count ?? 0;
}

export function Workspaces() {
  const { workspaces } = useViewer();
  const { workspace } = useAddress();
  if (workspaces.length < 2 && !workspace) return null;
  return (
    <nav className="queue-workspaces" aria-label="Workspaces">
      <Choice name="All" />
      {workspaces.map(({ slug, name }) => (
        <Choice key={slug} slug={slug} name={name} />
      ))}
    </nav>
  );
}

function Choice({ slug, name }: { slug?: string; name: string }) {
  const { settled, workspace, listIn } = useAddress();
  const count = useOpenCount(slug);
  return (
    <Link href={listIn(slug)} className="button quiet" aria-current={slug === workspace || undefined}>
      <Plain>{name}</Plain> {!settled && <span className="queue-count">{count ?? "–"}</span>}
    </Link>
  );
}
