import type { HubError } from "../errors.js";

/** A value that changes. It fits React's `useSyncExternalStore` and Svelte's store contract as it is. */
export interface Store<T> {
  get: () => T;
  /** Calls the listener now and after each change, until the returned function is called. */
  subscribe: (listener: (value: T) => void) => () => void;
}

export type Status = "connecting" | "current" | "offline" | "signed-out";

/** `error` says why the hub refused the last read, or why it could not be reached. */
export type Snapshot<Data> = { status: Status; data?: Data; error?: HubError };

export const CONNECTING: Snapshot<never> = { status: "connecting" };

/** `start` runs for the first subscriber. After the last, what it returned runs, and the value is reset. */
export function createStore<T>(
  initial: T,
  start?: (set: (value: T) => void) => () => void,
): Store<T> & { set: (value: T) => void } {
  const subscribers = new Set<{ listener: (value: T) => void }>();
  let value = initial;
  let stop: (() => void) | undefined;

  function set(next: T) {
    if (next === value) return;
    value = next;
    for (const each of Array.from(subscribers)) if (subscribers.has(each)) tell(each.listener);
  }

  /** A listener that throws must not keep the others from hearing, or stop the reading. */
  function tell(listener: (value: T) => void) {
    try {
      listener(value);
    } catch (error) {
      queueMicrotask(() => {
        throw error;
      });
    }
  }

  function subscribe(listener: (value: T) => void) {
    const own = { listener };
    if (subscribers.size === 0) stop = start?.(set);
    subscribers.add(own);
    tell(listener);
    return () => {
      if (!subscribers.delete(own) || subscribers.size > 0 || !stop) return;
      stop();
      value = initial;
    };
  }

  return { get: () => value, set, subscribe };
}

/** Ends several subscriptions at once. */
export function together(...stops: (() => void)[]): () => void {
  return () => stops.forEach((stop) => stop());
}
