// Runs an operation twice through Apollo's persisted-query link, in each of its modes, and prints what was sent.
import { createHash } from "node:crypto";
import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";

const [uri, token] = process.argv.slice(2);
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

async function twice(useGETForHashedQueries, run) {
  const requests = [];
  const http = new HttpLink({
    uri,
    headers: { authorization: `Bearer ${token}` },
    async fetch(address, options) {
      const response = await fetch(address, options);
      const sent = JSON.parse(options.body ?? "{}").query ? "text" : "hash";
      requests.push(`${options.method} ${sent} ${response.status}`);
      return response;
    },
  });
  const link = new PersistedQueryLink({ sha256, useGETForHashedQueries }).concat(http);
  const client = new ApolloClient({ link, cache: new InMemoryCache() });
  return { data: [(await run(client)).data, (await run(client)).data], requests };
}

const read = (client) => client.query({ query: gql("{ badgeCount }"), fetchPolicy: "no-cache" });
const write = (client) =>
  client.mutate({ mutation: gql('mutation { raiseActionItem(input: {title: "May I?"}) { title } }') });

console.log(
  JSON.stringify({ post: await twice(false, read), get: await twice(true, read), write: await twice(true, write) }),
);
