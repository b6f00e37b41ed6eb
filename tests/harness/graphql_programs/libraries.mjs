// Runs each case with each library, and prints what the application is given: with the library's own Accept
// header, and with application/json in its place.
import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { Client, fetchExchange } from "@urql/core";
import { GraphQLClient } from "graphql-request";

const [url, cases] = [process.argv[2], JSON.parse(process.argv[3])];
const codes = (errors) => errors?.map((error) => error.extensions.code);

const libraries = {
  async apollo(query, fetch) {
    const client = new ApolloClient({ link: new HttpLink({ uri: url, fetch }), cache: new InMemoryCache() });
    const { data, error } = await (query.startsWith("mutation")
      ? client.mutate({ mutation: gql(query), errorPolicy: "all" })
      : client.query({ query: gql(query), errorPolicy: "all" }));
    return { data, error: error?.name, status: error?.statusCode, codes: codes(error?.errors) };
  },
  async urql(query, fetch) {
    const client = new Client({ url, fetch, exchanges: [fetchExchange] });
    const { data, error } = await client[query.startsWith("mutation") ? "mutation" : "query"](query, {});
    return { data, status: error?.response.status, codes: codes(error?.graphQLErrors) };
  },
  async "graphql-request"(query, fetch) {
    const { data, errors, status, thrown } = await new GraphQLClient(url, { fetch, errorPolicy: "all" })
      .rawRequest(query)
      .catch((error) => ({ ...error.response, thrown: true }));
    return { data, status, thrown, codes: codes(errors) };
  },
};

async function outcome(run, { query, token }, accept) {
  let mediaType;
  const given = await run(query, async (address, options) => {
    const headers = new Headers(options.headers);
    headers.set("authorization", `Bearer ${token}`);
    if (accept) headers.set("accept", accept);
    const response = await fetch(address, { ...options, headers });
    mediaType = response.headers.get("content-type").split(";")[0];
    return response;
  });
  return { given, mediaType };
}

const outcomes = {};
for (const [library, run] of Object.entries(libraries)) {
  outcomes[library] = {};
  for (const [name, each] of Object.entries(cases)) {
    const { given: withJson } = await outcome(run, each, "application/json");
    outcomes[library][name] = { ...(await outcome(run, each)), withJson };
  }
}
console.log(JSON.stringify(outcomes));
