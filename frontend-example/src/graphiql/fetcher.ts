import { createGraphiQLFetcher, type Fetcher } from "@graphiql/toolkit";
import { createClient } from "graphql-ws";

/** Talks to the hub with a pasted token or, when `pasted` is blank, with the browser's cookie. */
export function createFetcher(pasted: string): Fetcher {
  const token = pasted.trim().replace(/^bearer\s+/i, "");
  const credential: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  const url = `${location.origin}/graphql`;
  return createGraphiQLFetcher({
    url,
    headers: credential,
    enableIncrementalDelivery: false,
    // The client connects for a subscription, and disconnects when it ends.
    wsClient: createClient({ url: url.replace(/^http/, "ws"), connectionParams: credential }),
  });
}
