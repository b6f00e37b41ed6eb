import { TriangleAlert } from "lucide-react";
import {
  SettingsAddTargetDocument,
  SettingsDismissDocument,
  SettingsUnattendedDocument,
  type SettingsItemFragment,
} from "../api/generated";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { Time } from "../ui/Time";
import { Action } from "../ui/Action";
import { usePages } from "../api/pages";
import { PagedList } from "../ui/PagedList";
import { counted, Entry, Name, namesOf } from "../ui/parts";
import type { Place } from "./place";
import { RoleSelect, without } from "./RoleSelect";

/** These items are in no answerer's queue, so this warning may be the only sign of them. */
export function Unattended({ workspace }: Pick<Place, "workspace">) {
  const { data: list, error } = usePages(
    SettingsUnattendedDocument,
    { slug: workspace.slug },
    (data) => data.workspace.page,
  );
  if (!list?.nodes.length) return <Refusal error={error} />;
  return (
    <section className="stack" aria-label="Items that nobody can answer">
      <div className="note warn">
        <h2 className="row">
          <TriangleAlert /> Nobody can answer {counted(list.totalCount ?? list.nodes.length, "item")}
        </h2>
        <p>
          No one in the roles that were asked may answer. Give someone such a role, ask another, or dismiss.
        </p>
      </div>
      <PagedList list={list}>{(item) => <Item key={item.id} workspace={workspace} item={item} />}</PagedList>
    </section>
  );
}

function Item({ workspace, item }: Pick<Place, "workspace"> & { item: SettingsItemFragment }) {
  const { id, title, raisedBy, raisedAt, abandonedAt, targets } = item;
  const others = without(workspace.roles, targets);
  return (
    <Entry
      name={title}
      tags={abandonedAt && <span className="tag">Abandoned</span>}
      detail={
        <>
          <Plain>{raisedBy.name}</Plain> asked <Plain>{namesOf(targets)}</Plain> <Time at={raisedAt} />
        </>
      }
    >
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
