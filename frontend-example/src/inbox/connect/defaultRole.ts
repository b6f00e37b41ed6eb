import { ConnectDefaultRoleDocument, SettingsGrantRoleDocument } from "../api/generated";
import { sessionChanged } from "../api/hub";
import { useAction, useLiveQuery } from "../api/requests";
import { may, useViewer } from "../api/viewer";

/** The role that the snippets ask, if nobody in it can answer. In a new workspace it is empty. */
export function useUnansweredDefault(workspace: string) {
  const viewer = useViewer();
  const { data } = useLiveQuery(ConnectDefaultRoleDocument, { workspace });
  const { run, busy, error } = useAction(SettingsGrantRoleDocument);
  const role = data?.workspace.roles.find(({ isDefault, answererCount }) => isDefault && !answererCount);
  if (!role) return undefined;

  const { name } = role;
  async function join() {
    await run({ slug: workspace, role: name, personId: viewer.id });
    sessionChanged();
  }
  const joiningHelps =
    role.authorities.includes("APPROVALS_ANSWER") || may(viewer, "APPROVALS_ANSWER", workspace);
  return { name, joiningHelps, join, busy, error };
}

export type UnansweredDefault = NonNullable<ReturnType<typeof useUnansweredDefault>>;
