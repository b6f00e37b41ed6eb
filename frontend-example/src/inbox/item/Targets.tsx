import {
  ItemAddTargetDocument,
  ItemRemoveTargetDocument,
  ItemRolesDocument,
  type ItemDetailFragment,
} from "../api/generated";
import { useLive } from "../api/live";
import { useAction, useLiveQuery } from "../api/requests";
import { Dialog } from "../ui/Dialog";
import { Plain } from "../ui/Plain";
import { Loaded, Refusal } from "../ui/states";

export function Targets({ item, onClose }: { item: ItemDetailFragment; onClose: () => void }) {
  const read = useLiveQuery(ItemRolesDocument, { slug: item.workspace.slug });
  return (
    <Dialog title="Who is asked" onClose={onClose}>
      <div className="stack">
        <p className="muted">
          Only people in these roles see the item, so removing your own takes it from your queue.
        </p>
        <Loaded read={read}>
          {({ workspace }) => (
            <ul className="rows">
              {workspace.roles.map((role) => (
                <li key={role.id} className="row">
                  <div className="grow">
                    <Plain>{role.name}</Plain>{" "}
                    <small>
                      {role.memberCount} {role.memberCount === 1 ? "person" : "people"}
                      {!role.authorities.includes("APPROVALS_ANSWER") && ", cannot answer"}
                    </small>
                  </div>
                  <Toggle item={item} role={role} />
                </li>
              ))}
            </ul>
          )}
        </Loaded>
      </div>
    </Dialog>
  );
}

function Toggle({ item, role }: { item: ItemDetailFragment; role: { id: string; name: string } }) {
  const asked = item.targets.some((target) => target.id === role.id);
  const add = useAction(ItemAddTargetDocument);
  const remove = useAction(ItemRemoveTargetDocument);
  const { run, busy, error } = asked ? remove : add;
  const { online } = useLive();
  const verb = asked ? "Remove" : "Ask";

  if (asked && item.targets.length === 1) return <span className="tag accent">The only role asked</span>;
  return (
    <>
      {asked && <span className="tag accent">Asked</span>}
      <button
        type="button"
        aria-label={`${verb} ${role.name}`}
        disabled={busy || !online}
        onClick={() => run({ id: item.id, role: role.name })}
      >
        {verb}
      </button>
      <Refusal error={error} />
    </>
  );
}
