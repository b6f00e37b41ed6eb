import { settingsPath } from "../settings/place";
import { Name } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import type { UnansweredDefault } from "./defaultRole";

/** Its link opens another tab, since leaving this page loses the token. */
export function NobodyAnswers({ workspace, role }: { workspace: string; role: UnansweredDefault }) {
  const fix = settingsPath(workspace, role.joiningHelps ? "members" : "roles");
  return (
    <>
      <div className="note warn stack" role="alert">
        <p>
          The code below would wait with nobody to answer it. It asks the default role,{" "}
          <Name>{role.name}</Name>, and nobody in that role can answer.
        </p>
        <div className="row">
          {role.joiningHelps && (
            <button type="button" disabled={role.busy} onClick={role.join}>
              <span>
                Join <Plain>{role.name}</Plain>
              </span>
            </button>
          )}
          <a href={`.${fix}`} target="_blank" rel="noreferrer">
            {role.joiningHelps ? "Give someone else the role" : "Let the role answer items"}
          </a>
        </div>
      </div>
      <Refusal error={role.error} />
    </>
  );
}
