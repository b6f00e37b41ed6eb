import { Client, fetchExchange, mapExchange, subscriptionExchange, type CombinedError } from "urql";
import { subscribe } from "./socket";
import { Store } from "./store";

/** Incremented whenever the signed-in person may have changed. */
export const sessionChanges = new Store(0);

export function sessionChanged() {
  sessionChanges.set(sessionChanges.get() + 1);
}

// There is no cache: a cached item could look open after someone else has answered it.
export const client = new Client({
  url: "/graphql",
  preferGetMethod: false,
  exchanges: [
    mapExchange({
      onError(error, operation) {
        if (codeOf(error) === "unauthenticated" && !operation.context.expectsStrangers) sessionChanged();
      },
    }),
    fetchExchange,
    subscriptionExchange({
      forwardSubscription: (request) => ({
        subscribe: (sink) => ({ unsubscribe: subscribe({ ...request, query: request.query ?? "" }, sink) }),
      }),
    }),
  ],
});

export function codeOf(error: CombinedError | undefined): string | undefined {
  return error?.graphQLErrors[0]?.extensions.code as string | undefined;
}

export function messageOf(error: CombinedError): string {
  return (
    error.graphQLErrors[0]?.message ?? "The hub cannot be reached. Check your connection, then try again."
  );
}
