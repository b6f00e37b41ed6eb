import { TriangleAlert } from "lucide-react";
import {
  SettingsAddTargetDocument,
  SettingsDismissDocument,
  SettingsGrantRoleDocument,
} from "../api/generated";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { Time } from "../ui/Time";
import { Action } from "../ui/Action";
import { useViewer } from "../api/viewer";
import { useUnattended, whyUnattended, type UnattendedItem } from "../queue/unattendedItems";
import { PagedList } from "../ui/PagedList";
import { counted, Entry, Name, namesOf } from "../ui/parts";
import type { Place } from "./place";
import { RoleSelect, without } from "./RoleSelect";

/** These items are in no answerer's queue, so this warning may be the only sign of them. */
export function Unattended({ workspace }: Pick<Place, "workspace">) {
  const { data: list, error } = useUnattended(workspace.slug, 5);
  if (!list?.nodes.length) return <Refusal error={error} />;
  return (
    <section className="stack" aria-label="Items that nobody can answer">
      <div className="note warn">
        <h2 className="row">
          <TriangleAlert /> Nobody can answer {counted(list.totalCount ?? list.nodes.length, "item")}
        </h2>
        <p>
          Too few people in the roles that were asked can answer. Give someone such a role, ask another, or
          dismiss.
        </p>
      </div>
      <PagedList list={list}>{(item) => <Item key={item.id} workspace={workspace} item={item} />}</PagedList>
    </section>
  );
}

function Item({ workspace, item }: Pick<Place, "workspace"> & { item: UnattendedItem }) {
  const { id, title, raisedBy, raisedAt, abandonedAt, targets } = item;
  const viewer = useViewer();
  const empty = workspace.roles.filter(
    (role) => !role.memberCount && targets.some((target) => target.id === role.id),
  );
  const others = without(workspace.roles, targets);
  return (
    <Entry
      name={title}
      tags={abandonedAt && <span className="tag">Abandoned</span>}
      detail={
        <>
          <Plain>{raisedBy.name}</Plain> asked <Plain>{namesOf(targets)}</Plain> <Time at={raisedAt} />.{" "}
          <Plain>{whyUnattended(item)}</Plain>
        </>
      }
    >
      {empty.length > 0 && !abandonedAt && (
        <Action
          title="Join the role"
          about={title}
          mutation={SettingsGrantRoleDocument}
          variables={(field) => ({ slug: workspace.slug, personId: viewer.id, role: field("role") })}
        >
          <p>You will see the role’s items, past ones too, and have its authorities.</p>
          <RoleSelect roles={empty} />
        </Action>
      )}
      {others.length > 0 && !abandonedAt && (
        <Action
          title="Ask another role"
          about={title}
          mutation={SettingsAddTargetDocument}
          variables={(field) => ({ id, role: field("role") })}
        >
          <p>
            Its members will see <Name>{title}</Name> in their queue.
          </p>
          <RoleSelect roles={others} />
        </Action>
      )}
      <Action
        title="Dismiss item"
        label="Dismiss"
        about={title}
        danger
        mutation={SettingsDismissDocument}
        variables={(field) => ({ id, text: field("text").trim() || null })}
      >
        <p>
          This settles <Name>{title}</Name> without approving it.
        </p>
        <label>
          Reason for the agent (optional)
          <input name="text" data-autofocus />
        </label>
      </Action>
    </Entry>
  );
}
