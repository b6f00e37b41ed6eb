import { Client, fetchExchange, type CombinedError, type OperationResult } from "urql";
import { codeOf, messageOf } from "../api/client";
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
  const agent = new Client({
    url: "/graphql",
    preferGetMethod: false,
    exchanges: [fetchExchange],
    fetchOptions: { credentials: "omit", headers: { authorization: `Bearer ${token}` } },
  });
  const raised = await dataOf(agent.mutation(ConnectRaiseDocument, { input: { ...REQUEST, roles } }));
  const { id, session } = raised.raiseActionItem!;
  const ending = seeThrough(agent, id, session).catch((error) => `The agent gave up. ${messageOf(error)}`);
  return { id, ending };
}

async function seeThrough(agent: Client, id: string, session: string): Promise<string> {
  let item;
  do item = (await patiently(() => agent.query(ConnectWaitDocument, { id }))).actionItem;
  while (!item.answer && item.verdict.kind !== "STOPPED");
  if (item.answer?.outcome !== "APPROVED") return "The agent got no approval, so it ran nothing.";

  // A pause refuses the redemption but keeps the approval, so the agent waits and retries.
  const attempt = crypto.getRandomValues(new Uint32Array(4)).join("-");
  await patiently(async () => {
    await agent.query(ConnectVerdictDocument, { session });
    return agent.mutation(ConnectRedeemDocument, { id, attempt, ...RUN });
  });
  await patiently(() => agent.mutation(ConnectReportDocument, { id, text: "Hello, world!" }));
  return "The agent got its approval, spent it and reported back.";
}

/** Retries through a restart of the hub, and through a pause. */
async function patiently<Data>(call: () => PromiseLike<OperationResult<Data>>): Promise<Data> {
  for (;;) {
    const { data, error } = await call();
    if (!error) return data!;
    if (!isPassing(error)) throw error;
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

function isPassing(error: CombinedError): boolean {
  const [refusal] = error.graphQLErrors;
  return !refusal || Boolean(refusal.extensions.retryable) || codeOf(error) === "suspended";
}

export async function dataOf<Data>(call: PromiseLike<OperationResult<Data>>): Promise<Data> {
  const { data, error } = await call;
  if (error) throw error;
  return data!;
}
