import { createGraphiQLFetcher, type Fetcher } from "@graphiql/toolkit";
import { CloseCode, createClient, type Client, type FormattedExecutionResult } from "graphql-ws";

import { check, ENDPOINT, headersFor, UNREACHABLE } from "./credential";

const SOCKET_TIMEOUT_MS = 10_000;

/** Talks to the hub with a token or, when that is empty, with the browser's cookie. Calls `onDone` after
 * each request and each failed subscription, since either may follow a change in who is signed in. */
export function createFetcher(token: string, onDone: () => void): Fetcher {
  return createGraphiQLFetcher({
    url: ENDPOINT,
    headers: headersFor(token),
    enableIncrementalDelivery: false,
    // The schema is public, so the documentation works whatever the token is.
    schemaFetcher: createGraphiQLFetcher({ url: ENDPOINT, enableIncrementalDelivery: false }),
    fetch: (...request) =>
      fetch(...request)
        .catch(() => Response.json(failure(UNREACHABLE)))
        .finally(onDone),
    wsClient: socketClient(token, onDone),
  });
}

/** It connects for a subscription, and disconnects when that ends. A failure becomes the last result, because
 * GraphiQL shows a thrown error as a stack trace. */
function socketClient(token: string, onFailure: () => void): Client {
  const client = createClient({
    url: ENDPOINT.replace(/^http/, "ws"),
    connectionParams: headersFor(token),
    connectionAckWaitTimeout: SOCKET_TIMEOUT_MS,
    shouldRetry: (event) => event instanceof CloseEvent && event.code !== CloseCode.Forbidden,
  });
  return {
    ...client,
    subscribe: (payload, sink) =>
      client.subscribe(payload, {
        ...sink,
        async error(cause) {
          onFailure();
          sink.next((Array.isArray(cause) ? { errors: cause } : await whyClosed(token, cause)) as never);
          sink.complete();
        },
      }),
  };
}

/** A close code does not tell a missing credential from a wrong one or a foreign origin. A request does. */
async function whyClosed(token: string, cause: unknown): Promise<FormattedExecutionResult> {
  const checked = await check(token);
  if (!checked.accepted) return failure(checked.message, checked.code);
  if (cause instanceof CloseEvent)
    return failure(`The websocket closed: ${cause.code} ${cause.reason}`.trim());
  return failure("The hub answers, but no websocket opens. Check that a proxy passes websockets on.");
}

function failure(message: string, code?: string): FormattedExecutionResult {
  return { errors: [{ message, extensions: code ? { code } : undefined }] };
}
