const RUN = `tool: "refund", arguments: {cents: 4900}`;
const RAISE = `mutation { raiseActionItem(input: {title: "Sample: refund order 1042?", ${RUN}}) { id } }`;
const WAIT = `query($id: ID!) { actionItem(id: $id, waitSeconds: 60) { open verdict { kind } } }`;
const REDEEM = `mutation($id: ID!) { redeemApproval(itemId: $id, ${RUN}) { redeemedAt } }`;
const APPROVED = "Approved. Run the refund here.";

type Snippet = { name: string; needs: string; code: (url: string, token: string) => string };

/** Whole programs that raise, wait and redeem. Each reaches its last step only with an approval. */
export const SNIPPETS: [Snippet, ...Snippet[]] = [
  {
    name: "curl",
    needs: "Paste it into a shell that has curl and jq.",
    code: (url, token) => `hub() {
  jq -n --arg query "$1" --arg id "$2" '{$query, variables: {$id}}' |
    curl -sS '${url}' -d @- -H 'Content-Type: application/json' \\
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
    name: "Python",
    needs: "It needs only the standard library.",
    code: (url, token) => `import json
from urllib.request import Request, urlopen

def hub(query, **variables):
    body = json.dumps({"query": query, "variables": variables}).encode()
    headers = {
        "Authorization": "Bearer ${token}",
        "Content-Type": "application/json",
    }
    with urlopen(Request("${url}", body, headers), timeout=70) as response:
        result = json.load(response)
    if "errors" in result:
        raise RuntimeError(result["errors"][0]["message"])
    return result["data"]

raised = hub('${RAISE}')
item_id = raised["raiseActionItem"]["id"]

while True:
    item = hub('${WAIT}', id=item_id)["actionItem"]
    if not item["open"] or item["verdict"]["kind"] == "STOPPED":
        break

# This raises unless a person approved exactly this run.
hub('${REDEEM}', id=item_id)
print("${APPROVED}")`,
  },
  {
    name: "JavaScript",
    needs: "Save it as agent.mjs, and run it with Node, Deno or Bun.",
    code: (url, token) => `async function hub(query, variables) {
  const response = await fetch("${url}", {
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
