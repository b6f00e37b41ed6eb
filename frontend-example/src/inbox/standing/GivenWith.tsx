import { Link } from "wouter";
import type { ItemDetailFragment } from "../api/generated";
import { may, useViewer } from "../api/viewer";
import { settingsPath } from "../settings/place";
import { useStandingApprovals } from "./inForce";
import { StandingRow } from "./StandingRow";

/** On an approved item: the standing approval that was given with it, or the way to the one that answered it. */
export function GivenWith({ item: { id, tool, answer, workspace } }: { item: ItemDetailFragment }) {
  const viewer = useViewer();
  if (!tool || answer?.outcome !== "APPROVED" || answer.by.kind !== "PERSON") return null;
  if (answer.by.id !== viewer.id && !may(viewer, "WORKSPACES_MANAGE", workspace.slug)) return null;
  return answer.automatic ? (
    <ListLink slug={workspace.slug} />
  ) : (
    <InForce itemId={id} slug={workspace.slug} />
  );
}

function InForce({ itemId, slug }: { itemId: string; slug: string }) {
  const { data } = useStandingApprovals(slug);
  const standing = data?.workspace.standingApprovals.find((given) => given.itemId === itemId);
  // Its count of uses would otherwise be read aloud at each call.
  return (
    standing && (
      <section className="standing-given" aria-label="Standing approval" aria-live="off">
        <ul className="rows">
          <StandingRow standing={standing} brief />
        </ul>
        <ListLink slug={slug} />
      </section>
    )
  );
}

function ListLink({ slug }: { slug: string }) {
  return (
    <small>
      <Link href={settingsPath(slug, "standing")}>See the standing approvals in force</Link>
    </small>
  );
}
