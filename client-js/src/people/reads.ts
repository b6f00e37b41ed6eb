// Reads that are repeated after each change at the hub.
import { HubError, NoResponse, Refusal, TooManyRequests, Unauthenticated } from "../errors.js";
import type { Operation } from "../operation.js";
import { jittered, sleep } from "../timers.js";
import type { Requests } from "./requests.js";
import { CONNECTING, createStore, together, type Snapshot, type Store } from "./store.js";

const REST_MS = 150;
const RETRY_MS = 2_000;
const SHORTEST_TIMEOUT_MS = 5_000;
const LONGEST_TIMEOUT_MS = 40_000;

export type Query = <Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
) => Promise<Data>;

export type Read<Data> = (query: Query) => Promise<Data>;

export type ReadOptions = {
  requests: Requests;
  /** The subscription that says when to read again. What was read is current only while this is. */
  changes: Store<Snapshot<unknown>>;
  /** Changes when someone else may have signed in. */
  resets: Store<unknown>;
  /** Further reasons to read again. */
  triggers: Store<unknown>[];
};

/** One read at a time, so a burst of changes costs few. Data outlasts an outage, but not a refusal. */
export function liveRead<Data>(read: Read<Data>, options: ReadOptions): Store<Snapshot<Data>> {
  return createStore<Snapshot<Data>>(CONNECTING, (set) => {
    const reader = new Reader(read, options.requests, set);
    return together(
      options.resets.subscribe(() => reader.reset()),
      options.changes.subscribe((change) => reader.follow(change)),
      ...options.triggers.map((trigger) => trigger.subscribe(() => reader.readAgain())),
      () => reader.stop(),
    );
  });
}

class Reader<Data> {
  readonly #read: Read<Data>;
  readonly #requests: Requests;
  readonly #publish: (snapshot: Snapshot<Data>) => void;
  #snapshot: Snapshot<Data> = CONNECTING;
  #changes: Snapshot<unknown> = CONNECTING;
  #running: AbortController | undefined;
  #stale = false;
  #timeoutMs = SHORTEST_TIMEOUT_MS;

  constructor(read: Read<Data>, requests: Requests, publish: (snapshot: Snapshot<Data>) => void) {
    this.#read = read;
    this.#requests = requests;
    this.#publish = publish;
  }

  follow(changes: Snapshot<unknown>) {
    const before = this.#changes.status;
    // A subscription that the hub has refused tells of no more changes.
    const status = changes.status === "current" && changes.error ? "offline" : changes.status;
    this.#changes = { ...changes, status };
    if (status === "signed-out") {
      this.stop();
      return this.#set({ status });
    }
    // After an outage, the read in progress may be on a dead connection.
    if (status === "current" && before === "offline") this.stop();
    if (status === "current") return this.readAgain();
    this.#set({ ...this.#snapshot, status });
  }

  /** What was read, or is being read, may not be the next person's to see. */
  reset() {
    this.stop();
    this.#set(CONNECTING);
    this.readAgain();
  }

  readAgain() {
    this.#stale = true;
    if (this.#running || this.#changes.status === "signed-out") return;
    const { signal } = (this.#running = new AbortController());
    this.#readWhileStale(signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
  }

  stop() {
    this.#running?.abort();
    this.#running = undefined;
    this.#timeoutMs = SHORTEST_TIMEOUT_MS;
  }

  async #readWhileStale(signal: AbortSignal) {
    await Promise.resolve(); // Reasons that come together share one read.
    while (this.#stale) {
      signal.throwIfAborted();
      this.#stale = false;
      await sleep(await this.#readOnce(signal), signal);
    }
    if (!signal.aborted) this.#running = undefined;
  }

  /** Gives how long to rest. */
  async #readOnce(signal: AbortSignal): Promise<number> {
    const [startedAt, changesAtStart] = [Date.now(), this.#changes.status];
    const query: Query = (operation, variables) =>
      this.#requests.once(operation, variables, { timeoutMs: this.#timeoutMs, signal });
    let outcome: { data?: Data; error?: HubError };
    try {
      outcome = { data: await this.#read(query) };
    } catch (cause) {
      outcome = { error: cause instanceof HubError ? cause : new HubError("The read failed.", { cause }) };
    }
    signal.throwIfAborted();

    const { error } = outcome;
    if (!error || (error instanceof NoResponse && this.#changes.status === "current")) {
      // A read that is slow, beside a socket that works, gets more time.
      this.#timeoutMs = Math.min(
        Math.max(2 * (Date.now() - startedAt), SHORTEST_TIMEOUT_MS),
        LONGEST_TIMEOUT_MS,
      );
    }
    if (error && (error.retryable || !(error instanceof Refusal))) {
      this.#stale = true;
      this.#set({ status: "offline", data: this.#snapshot.data, error });
      if (error instanceof TooManyRequests) return error.retryAfterMs;
      return error instanceof NoResponse ? 0 : jittered(RETRY_MS);
    }
    // A change could have been missed, unless the subscription was running before the read began.
    const status = this.#changes.status === "current" ? changesAtStart : this.#changes.status;
    this.#set({ status: error instanceof Unauthenticated ? "signed-out" : status, ...outcome });
    return REST_MS;
  }

  #set(snapshot: Snapshot<Data>) {
    this.#snapshot = snapshot;
    this.#publish(snapshot);
  }
}
