import { CheckCheck, Inbox, MailQuestionMark, Send } from "lucide-react";
import { Link, useLocation } from "wouter";
import { hub } from "../api/hub";
import {
  ConnectCreateAgentDocument,
  ConnectRotateTokenDocument,
  ConnectWorkspacesDocument,
  type ConnectWorkspacesQuery,
} from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { may, useViewer } from "../api/viewer";
import { Plain } from "../ui/Plain";
import { Empty, Loading, Refusal } from "../ui/states";
import "./connect.css";
import { useTestRequest } from "./useTestRequest";

const TEST_AGENT = "Inbox test agent";

type Workspace = ConnectWorkspacesQuery["viewer"]["workspaces"][number];

/** The open queue, when it is empty. */
export default function Welcome() {
  const viewer = useViewer();
  const { data, error } = useLiveQuery(ConnectWorkspacesDocument, {});

  if (!viewer.workspaces.length)
    return (
      <Empty icon={MailQuestionMark} title="You are in no workspace yet">
        Ask someone who manages one for an invitation, then open its link.
      </Empty>
    );
  if (!data && !error) return <Loading />;

  const unused = candidates(data?.viewer.workspaces ?? []).find(
    ({ slug, agents }) =>
      may(viewer, "WORKSPACES_MANAGE", slug) &&
      may(viewer, "APPROVALS_ANSWER", slug) &&
      agents.nodes.every(({ name }) => name === TEST_AGENT),
  );
  if (unused) return <FirstRequest workspace={unused} />;
  return (
    <Empty icon={CheckCheck} title="Nothing is waiting for you">
      When an agent needs your answer, it shows here at once.
    </Empty>
  );
}

/** The operators' own workspace often never gets an agent, so it counts only when it is the only one. */
function candidates(workspaces: Workspace[]): Workspace[] {
  return workspaces.filter((workspace) => !workspace.isPlatform || workspaces.length === 1);
}

function FirstRequest({ workspace }: { workspace: Workspace }) {
  const [, navigate] = useLocation();
  const { send, busy, error } = useTestRequest();

  async function sendAndOpen() {
    const id = await send(workspace.slug, () => testToken(workspace));
    if (id) navigate(`/items/${id}${location.search}`);
  }

  return (
    <Empty icon={Inbox} title="See how it works">
      <div className="stack connect-welcome">
        <p>
          No agent is connected to <Plain>{workspace.name}</Plain> yet. Have a test agent ask for your
          approval.
        </p>
        <button type="button" className="primary" disabled={busy} onClick={sendAndOpen}>
          <Send />
          Send a test request
        </button>
        <Refusal error={error} />
        <Link href={`/settings/${workspace.slug}`}>Connect your own agent</Link>
      </div>
    </Empty>
  );
}

/** A token is shown only once, so a test agent from an earlier try gets a new one. */
async function testToken({ slug, agents }: Workspace): Promise<string> {
  const earlier = agents.nodes.find(({ name }) => name === TEST_AGENT);
  if (earlier) {
    const rotated = await hub.mutate(ConnectRotateTokenDocument, { agentId: earlier.id });
    return rotated.rotateAgentToken!.token;
  }
  const made = await hub.mutate(ConnectCreateAgentDocument, { workspace: slug, name: TEST_AGENT });
  return made.createAgent!.token;
}
