const RUN = `tool: "refund", arguments: {cents: 4900}`;
const RAISE = `mutation { raiseActionItem(input: {title: "Sample: refund order 1042?", ${RUN}}) { id } }`;
const WAIT = `query($id: ID!) { actionItem(id: $id, waitSeconds: 60) { open verdict { kind } } }`;
const REDEEM = `mutation($id: ID!) { redeemApproval(itemId: $id, ${RUN}) { redeemedAt } }`;
const APPROVED = "Approved. Run the refund here.";
const INSTALL = "Install the client from a clone of holdhub, with “pip install ./client”.";

type Snippet = { name: string; needs: string; code: (url: string, token: string) => string };

/** Code for each way to connect an agent. Each program reaches its last step only with an approval. */
export const SNIPPETS: [Snippet, ...Snippet[]] = [
  {
    name: "Python",
    needs: `Each call of the function waits for a person, and runs once if they approve. ${INSTALL}`,
    code: (url, token) => `from holdhub_client import Hub, requires_approval
hub = Hub("${url}", "${token}")

@requires_approval("Sample: refund order {order}?", hub=hub)
def refund(order, cents):
    print("${APPROVED}")

refund("1042", 4900)`,
  },
  {
    name: "TypeScript",
    needs:
      "Each call of the function waits for a person, and runs once if they approve. " +
      "Install the client from a clone of holdhub, with “npm install path/to/client-js”. " +
      "Save this as agent.mts, and run “npx tsx agent.mts”.",
    code: (url, token) => `import { requiresApproval } from "holdhub-client";

const hub = {
  url: "${url}",
  token: "${token}",
};

const refund = requiresApproval(
  (args: { order: string; cents: number }) => {
    console.log("${APPROVED}", args);
  },
  { tool: "refund", title: ({ order }) => \`Sample: refund order \${order}?\`, hub },
);

await refund({ order: "1042", cents: 4900 });`,
  },
  {
    name: "Command",
    needs: `The command after the two dashes runs once if a person approves. ${INSTALL}`,
    code: (url, token) => `export HUB_URL='${url}'
export HUB_TOKEN='${token}'

hold run -- echo '${APPROVED}'`,
  },
  {
    name: "MCP",
    needs: "Add this to your MCP client's settings. It lets the model ask, but cannot make it ask.",
    code: (url, token) => {
      const holdhub = { type: "http", url: `${url}/mcp`, headers: { Authorization: `Bearer ${token}` } };
      return JSON.stringify({ mcpServers: { holdhub } }, null, 2);
    },
  },
  {
    name: "curl",
    needs: "This asks, waits, and spends the approval. Paste it into a shell that has curl and jq.",
    code: (url, token) => `hub() {
  jq -n --arg query "$1" --arg id "$2" '{$query, variables: {$id}}' |
    curl -sS '${url}/graphql' -d @- -H 'Content-Type: application/json' \\
      -H 'Authorization: Bearer ${token}' |
    jq -n 'input | if .errors then error(.errors[0].message) else .data end'
}

id=$(hub '${RAISE}' |
  jq -r .raiseActionItem.id)

while hub '${WAIT}' "$id" |
  jq -en 'input.actionItem | .open and .verdict.kind != "STOPPED"' >/dev/null
do :; done

hub '${REDEEM}' "$id" &&
  echo '${APPROVED}'`,
  },
  {
    name: "JavaScript",
    needs:
      "This asks, waits, and spends the approval. Save it as agent.mjs, and run it with Node, Deno or Bun.",
    code: (url, token) => `async function hub(query, variables) {
  const response = await fetch("${url}/graphql", {
    method: "POST",
    headers: {
      Authorization: "Bearer ${token}",
      "Content-Type": "application/json",
    },
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = await response.json();
  if (errors) throw new Error(errors[0].message);
  return data;
}

const raised = await hub('${RAISE}');
const { id } = raised.raiseActionItem;

while (true) {
  const { actionItem } = await hub('${WAIT}', { id });
  if (!actionItem.open || actionItem.verdict.kind === "STOPPED") break;
}

// This throws unless a person approved exactly this run.
await hub('${REDEEM}', { id });
console.log("${APPROVED}");`,
  },
];
