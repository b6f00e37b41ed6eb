import { connect, createStore, Refusal, type HubError } from "holdhub-client";

/** The hub's address, with a slash at its end. It may be served under a path. */
export const HUB_URL = document.baseURI;
/** That path without its last slash, so empty at the root. */
export const HUB_PATH = new URL(HUB_URL).pathname.slice(0, -1);

// There is no cache: a cached item could look open after someone else has answered it.
export const hub = connect({ url: HUB_URL });

/** Incremented whenever the signed-in person may have changed. */
export const sessionChanges = createStore(0);

export function sessionChanged() {
  sessionChanges.set(sessionChanges.get() + 1);
}

/** A refusal's code and details. Empty for any other error. */
export function detailsOf(error: Error | undefined): Refusal["details"] {
  return error instanceof Refusal ? error.details : {};
}

export function codeOf(error: Error | undefined): unknown {
  return detailsOf(error).code;
}

export function messageOf(error: Error): string {
  return (error as HubError).retryable && !(error instanceof Refusal)
    ? "The hub cannot be reached. Check your connection, then try again."
    : error.message;
}

/** The result of a request, for a component's state. */
export function outcomeOf<Data>(request: Promise<Data>): Promise<{ data?: Data; error?: Error }> {
  return request.then(
    (data) => ({ data }),
    (error: Error) => ({ error }),
  );
}
