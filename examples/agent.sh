#!/bin/sh
# Raise, wait, redeem, run and report, with curl and jq. Needs HUB_URL and an agent's HUB_TOKEN.
set -eu

run='{"tool": "refund", "arguments": {"order": "1042", "cents": 4900}}'
id=

# Prints the data of a document, or fails with the hub's message.
hub() {
  jq -n --arg query "$1" --arg id "$id" --argjson run "$run" '{$query, variables: ($run + {$id})}' |
    curl -sS "$HUB_URL/graphql" -d @- -H 'Content-Type: application/json' -H "Authorization: Bearer $HUB_TOKEN" |
    jq -n 'input | if .errors then error(.errors[0].message) else .data end'
}

raised=$(hub 'mutation($tool: String, $arguments: JSON) {
  raiseActionItem(input: {title: "Sample: refund order 1042?", tool: $tool, arguments: $arguments}) { id }
}')
id=$(printf %s "$raised" | jq -r .raiseActionItem.id)

while hub 'query($id: ID!) { actionItem(id: $id, waitSeconds: 50) { open verdict { kind } } }' |
  jq -en 'input.actionItem | .open and .verdict.kind != "STOPPED"' >/dev/null
do :; done

# This ends the script unless exactly this run was approved.
hub 'mutation($id: ID!, $tool: String, $arguments: JSON) {
  redeemApproval(itemId: $id, tool: $tool, arguments: $arguments) { id }
}' >/dev/null
echo "Refunded order 1042."
hub 'mutation($id: ID!) { reportResult(itemId: $id, succeeded: true) { id } }' >/dev/null
