import { useState } from "react";
import { hub } from "../api/hub";
import { ConnectMembersDocument, type ConnectMembersQuery } from "../api/generated";
import { useViewer } from "../api/viewer";
import { raiseTestRequest } from "./testAgent";

type Progress = { busy?: boolean; error?: Error; id?: string; ending?: string };

/** Sends the viewer a test request. Its agent runs on after the component unmounts, until the tab closes. */
export function useTestRequest() {
  const viewer = useViewer();
  const [progress, setProgress] = useState<Progress>({});

  /** Gives the item's id, or undefined if it was refused. */
  async function send(workspace: string, getToken: () => string | Promise<string>) {
    setProgress({ busy: true });
    try {
      const role = await answeringRole(workspace, viewer.id);
      const { id, ending } = await raiseTestRequest(await getToken(), [role]);
      setProgress({ id });
      void ending.then((text) => setProgress((now) => (now.id === id ? { id, ending: text } : now)));
      return id;
    } catch (error) {
      setProgress({ error: error as Error });
      return undefined;
    }
  }
  return { ...progress, send };
}

/** A role in which this person can answer. The workspace's default one may be someone else's. */
async function answeringRole(workspace: string, personId: string): Promise<string> {
  let page: ConnectMembersQuery["workspace"]["members"] | undefined;
  do {
    const after: string | null | undefined = page?.pageInfo.endCursor;
    page = (await hub.query(ConnectMembersDocument, { workspace, after })).workspace.members;
    const held = page.nodes.find((member) => member.id === personId)?.roles;
    const role = held?.find(({ authorities }) => authorities.includes("APPROVALS_ANSWER"));
    if (role) return role.name;
  } while (page.pageInfo.hasNextPage);
  throw new Error("You hold no role here that can answer. Give yourself one, then try again.");
}
