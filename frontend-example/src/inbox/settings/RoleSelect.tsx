import type { SettingsRoleFragment } from "../api/generated";
import { counted } from "../ui/parts";

/** A form's `role` field. It starts empty, so that no role is given by an idle Enter. */
export function RoleSelect({ roles }: { roles: SettingsRoleFragment[] }) {
  return (
    <label>
      Role
      <select name="role" required data-autofocus>
        <option value="">Choose a role</option>
        {roles.map(({ id, name, memberCount, answererCount }) => (
          <option key={id} value={name}>
            {name} ({counted(memberCount, "member")}
            {memberCount > 0 && !answererCount && ", who cannot answer"})
          </option>
        ))}
      </select>
    </label>
  );
}

export function without(roles: SettingsRoleFragment[], taken: { id: string }[]) {
  return roles.filter((role) => !taken.some(({ id }) => id === role.id));
}
