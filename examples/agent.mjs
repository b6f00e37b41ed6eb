// Raise, wait, redeem, run and report, over one websocket. Needs HUB_URL and an agent's HUB_TOKEN.
import { randomUUID } from "node:crypto";
import { createClient } from "graphql-ws";

const client = createClient({
  url: `${process.env.HUB_URL.replace(/^http/, "ws")}/graphql`,
  connectionParams: { authorization: `Bearer ${process.env.HUB_TOKEN}` },
  lazyCloseTimeout: 1000,
  // After a lost connection the operation is sent again, so each one below is safe to repeat.
  retryAttempts: Infinity,
});

/** The first data that is `wanted`. A refusal throws. */
async function hub(query, variables, wanted = () => true) {
  for await (const { data, errors } of client.iterate({ query, variables })) {
    if (errors) throw new Error(errors[0].message);
    if (wanted(data)) return data;
  }
  throw new Error("The hub ended the operation early.");
}

const run = { tool: "refund", arguments: { order: "1042", cents: 4900 } };

const raised = await hub("mutation($input: RaiseInput!) { raiseActionItem(input: $input) { id } }", {
  input: { title: "Sample: refund order 1042?", idempotencyKey: randomUUID(), ...run },
});
const { id } = raised.raiseActionItem;

await hub(
  "subscription($id: ID!) { itemChanged(id: $id) { open verdict { kind } } }",
  { id },
  ({ itemChanged }) => !itemChanged.open || itemChanged.verdict.kind === "STOPPED",
);

// This throws unless exactly this run was approved.
await hub(
  `mutation($id: ID!, $tool: String, $arguments: JSON, $attempt: String) {
    redeemApproval(itemId: $id, tool: $tool, arguments: $arguments, attempt: $attempt) { id }
  }`,
  { id, attempt: randomUUID(), ...run },
);
console.log("Refunded order 1042.");
await hub("mutation($id: ID!) { reportResult(itemId: $id, succeeded: true) { id } }", { id });
await client.dispose();
