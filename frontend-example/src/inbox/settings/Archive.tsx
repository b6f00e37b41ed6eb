import { SettingsArchiveDocument, SettingsRestoreDocument } from "../api/generated";
import { Action } from "../ui/Action";
import { Name, Section } from "../ui/parts";
import type { Place } from "./place";

export function Archive({ workspace: { slug, name, archivedAt } }: Pick<Place, "workspace">) {
  const action = archivedAt ? (
    <Action
      key="restore"
      title="Restore workspace"
      className=""
      mutation={SettingsRestoreDocument}
      variables={() => ({ slug })}
    >
      <p>
        The members of <Name>{name}</Name> see it again, and its agents may work. Dismissed items stay
        dismissed.
      </p>
    </Action>
  ) : (
    <Action
      key="archive"
      title="Archive workspace"
      className="danger"
      danger
      mutation={SettingsArchiveDocument}
      variables={() => ({ slug })}
    >
      <p>
        This stops the agents of <Name>{name}</Name>, dismisses its open items, cancels its invitations and
        hides it from its members.
      </p>
    </Action>
  );
  return (
    <Section
      title="Archive"
      hint="An archived workspace keeps its history, and can be restored."
      action={action}
    />
  );
}
