import { HoldsSessionsDocument } from "../api/generated";
import { useSnapshot } from "../api/snapshots";
import { Plain } from "../ui/Plain";
import { Time } from "../ui/Time";

type Props = { agentId: string; session: string; onPick: (session: string) => void };

/** Any name can be typed, since a session can be held before it starts. */
export function SessionPicker(props: Props) {
  return (
    <div className="stack holds-sessions">
      <label>
        Session
        <input
          required
          value={props.session}
          onChange={(event) => props.onPick(event.target.value)}
          autoCapitalize="off"
          autoComplete="off"
          spellCheck={false}
        />
      </label>
      {props.agentId && <KnownSessions key={props.agentId} {...props} />}
    </div>
  );
}

/** Read once, so that no row moves just before the tap. */
function KnownSessions({ agentId, session, onPick }: Props) {
  const { data, error } = useSnapshot(HoldsSessionsDocument, { agentId });
  if (error) return <small>Its sessions did not load. You can still type a name.</small>;
  if (!data) return null;
  if (data.recentSessions.length === 0) return <small>This agent has no recent sessions.</small>;

  const typed = folded(session);
  const alike = data.recentSessions.filter(({ name }) => folded(name).includes(typed));
  // A name that is complete, or like none of them, does not hide the others.
  const narrowed = alike.length > 0 && !alike.some(({ name }) => name === session);
  return (
    <ul className="rows" aria-label="Recent sessions">
      {(narrowed ? alike : data.recentSessions).map(({ name, activeAt }) => (
        <li key={name}>
          <button type="button" aria-pressed={name === session} onClick={() => onPick(name)}>
            <code className="grow">
              <Plain exact>{name}</Plain>
            </code>{" "}
            <small>
              <Time at={activeAt} />
            </small>
          </button>
        </li>
      ))}
    </ul>
  );
}

function folded(name: string): string {
  return name.normalize("NFKC").toLowerCase().trim();
}
