// Compiles operations.js against a schema, runs the queries that Relay generates, and prints what its store holds.
import { execFileSync } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import compiler from "relay-compiler";
import relay from "relay-runtime";

const [url, token, schema, ids] = process.argv.slice(2);
const { item, hold, workspace } = JSON.parse(ids);

copyFileSync(schema, "schema.graphql");
copyFileSync(new URL("operations.js", import.meta.url), "operations.js");
const config = { src: ".", schema: "schema.graphql", language: "javascript", eagerEsModules: false };
writeFileSync("relay.config.json", JSON.stringify(config));
execFileSync(compiler, ["--noWatchman", "relay.config.json"], { stdio: ["ignore", 2, 2] });
const generated = (name) => createRequire(`${process.cwd()}/`)(`./__generated__/${name}.graphql.js`);

const environment = new relay.Environment({
  store: new relay.Store(new relay.RecordSource()),
  getDataID: ({ id }, type) => id && `${type}:${id}`, // As docs/api/api.md advises.
  network: relay.Network.create(async ({ text }, variables) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    return (await fetch(url, { method: "POST", headers, body: JSON.stringify({ query: text, variables }) })).json();
  }),
});

async function read(query, fragment, variables) {
  const data = await relay.fetchQuery(environment, generated(query), variables).toPromise();
  return environment.lookup(relay.getSelector(generated(fragment), data.node ?? data)).data;
}

/** The titles in the store after each page. */
async function pages(query, fragment, variables) {
  const lists = [];
  for (let pageInfo = { hasNextPage: true }; pageInfo.hasNextPage; ) {
    const { actionItems } = await read(query, fragment, { ...variables, cursor: pageInfo.endCursor });
    lists.push(actionItems.edges.map(({ node }) => node.title));
    pageInfo = actionItems.pageInfo;
  }
  return lists;
}

console.log(
  JSON.stringify({
    open: (await read("ItemQuery", "operations_item", { id: item })).open,
    reason: (await read("HoldQuery", "operations_hold", { id: hold })).reason,
    queue: await pages("QueuePageQuery", "operations_queue", {}),
    workspace: await pages("WorkspacePageQuery", "operations_workspace", { id: workspace }),
  }),
);
