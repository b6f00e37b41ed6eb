import { connect, type Connection, type HubError } from "holdhub-client";
import { codeOf, HUB_URL, messageOf } from "../api/hub";
import {
  ConnectRaiseDocument,
  ConnectRedeemDocument,
  ConnectReportDocument,
  ConnectVerdictDocument,
  ConnectWaitDocument,
} from "../api/generated";

const RETRY_MS = 2_000;
const RUN = { tool: "say_hello", arguments: { to: "world" } };
const REQUEST = {
  ...RUN,
  title: "Test request: may I say hello?",
  body:
    "This is a test, and nothing real happens either way.\n\n" +
    "The agent runs in the browser tab that sent it, and is waiting for you. " +
    "Approve, and it spends the approval and reports back here.",
  expiresInSeconds: 3_600,
};

/** A sent request. `ending` says how it went, once the agent has finished. */
export type TestRequest = { id: string; ending: Promise<string> };

/** Acts as a real agent would, with its token and without the person's cookie. Throws a refusal. */
export async function raiseTestRequest(token: string, roles: string[]): Promise<TestRequest> {
  const agent = connect({ url: HUB_URL, token });
  const raised = await agent.mutate(ConnectRaiseDocument, { input: { ...REQUEST, roles } });
  const { id, session } = raised.raiseActionItem!;
  const ending = seeThrough(agent, id, session).catch((error) => `The agent gave up. ${messageOf(error)}`);
  return { id, ending };
}

async function seeThrough(agent: Connection, id: string, session: string): Promise<string> {
  let item;
  do
    item = (await patiently(() => agent.query(ConnectWaitDocument, { id }, { timeoutMs: 200_000 })))
      .actionItem;
  while (!item.answer && item.verdict.kind !== "STOPPED");
  if (item.answer?.outcome !== "APPROVED") return "The agent got no approval, so it ran nothing.";

  // A pause refuses the redemption but keeps the approval, so the agent waits and retries.
  const attempt = crypto.getRandomValues(new Uint32Array(4)).join("-");
  await patiently(async () => {
    await agent.query(ConnectVerdictDocument, { session }, { timeoutMs: 200_000 });
    return agent.mutate(ConnectRedeemDocument, { id, attempt, ...RUN });
  });
  await patiently(() => agent.mutate(ConnectReportDocument, { id, text: "Hello, world!" }));
  return "The agent got its approval, spent it and reported back.";
}

/** Retries through a restart of the hub, and through a pause. */
async function patiently<Data>(call: () => Promise<Data>): Promise<Data> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error as HubError).retryable && codeOf(error as Error) !== "suspended") throw error;
    }
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}
