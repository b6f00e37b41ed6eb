import { createStore } from "holdhub-client";

/** What an action was, for telling of its failure: "answer", and the item if it was about one. */
export type About = { what: string; itemId?: string };

export type LateFailure = About & { id: number; error: Error };

/** Actions that failed after the person had left the screen that would have said so. */
export const lateFailures = createStore<LateFailure[]>([], () => () => {}); // A sign-out empties it.

let count = 0;

export function tellOfFailure(about: About, error: Error) {
  lateFailures.set([...lateFailures.get(), { ...about, id: ++count, error }]);
}

export function forgetFailure(id: number) {
  lateFailures.set(lateFailures.get().filter((failure) => failure.id !== id));
}
