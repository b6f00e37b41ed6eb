import {
  SettingsInvitationsDocument,
  SettingsInviteDocument,
  SettingsRevokeInvitationDocument,
} from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { Plain } from "../ui/Plain";
import { Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { Action } from "../ui/Action";
import { inWords } from "./authorities";
import { Choice, Entry, Name, namesOf, Section, ticked } from "../ui/parts";
import type { Place } from "./place";

export function Invitations({ workspace }: Pick<Place, "workspace">) {
  const read = useLiveQuery(SettingsInvitationsDocument, { slug: workspace.slug });
  return (
    <Section
      title="Invitations"
      hint="A link lets one person join, within seven days."
      action={!workspace.archivedAt && <Invite workspace={workspace} />}
    >
      <Loaded read={read}>
        {({ workspace: { invitations } }) =>
          invitations.length > 0 && (
            <ul className="rows">
              {invitations.map(({ id, roles, createdBy, expiresAt }) => (
                <Entry
                  key={id}
                  name={namesOf(roles)}
                  detail={
                    <>
                      Made by <Plain>{createdBy.name}</Plain> · expires <Time at={expiresAt} />
                    </>
                  }
                >
                  <Action
                    title="Revoke invitation"
                    label="Revoke"
                    about={namesOf(roles)}
                    danger
                    mutation={SettingsRevokeInvitationDocument}
                    variables={() => ({ id })}
                  >
                    <p>
                      The link that grants <Name>{namesOf(roles)}</Name> stops working.
                    </p>
                  </Action>
                </Entry>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Section>
  );
}

function Invite({ workspace }: Pick<Place, "workspace">) {
  return (
    <Action
      title="Make invitation link"
      label="Invite someone"
      className="primary"
      mutation={SettingsInviteDocument}
      variables={(_, form) => ({ slug: workspace.slug, roles: ticked(form, "roles") })}
      secret={{
        name: "link",
        advice: "Whoever accepts it first gets the roles, so send it privately.",
        from: (data) => data.createInvitation?.url,
      }}
    >
      <fieldset className="stack">
        <legend>Roles that it grants</legend>
        {workspace.roles.map((role) => (
          <Choice key={role.id} name="roles" value={role.name} label={role.name} on={role.isDefault}>
            {inWords(role.authorities)}
          </Choice>
        ))}
      </fieldset>
    </Action>
  );
}
