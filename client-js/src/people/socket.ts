// A websocket that is kept open for as long as anything listens, and the subscriptions on it.
import type { Client } from "graphql-ws/client";
import { HubError, NotConfigured, Unauthenticated } from "../errors.js";
import type { Operation } from "../operation.js";
import { refusalIn } from "../refusals.js";
import { jittered } from "../timers.js";
import type { Credential } from "./credential.js";
import { openLink, type Ending, type Link, type WebSocketClass } from "./link.js";
import { CONNECTING, createStore, together, type Snapshot, type Store } from "./store.js";
import { onWaking, onWindow } from "./waking.js";

const FIRST_PAUSE_MS = 250;
// Signed out, it still tries: the person may sign in elsewhere, such as in another tab.
const LONGEST_PAUSE_MS = { offline: 4_000, "signed-out": 30_000 };
const STEADY_MS = 2_000; // A connection that ends sooner counts as a failure.

export type SocketOptions = {
  base: URL;
  credential: Credential;
  WebSocket: WebSocketClass | undefined;
  onSilence: () => void;
};

export class Socket {
  readonly #options: SocketOptions;
  readonly #state = createStore<Snapshot<Client>>(CONNECTING, () => this.#keepOpen());
  /** The connection, the attempt or the pause before one. Undefined while nothing listens. */
  #link: Link | undefined;
  #failures = 0;

  constructor(options: SocketOptions) {
    this.#options = options;
  }

  get state(): Store<Snapshot<unknown>> {
    return this.#state;
  }

  /** Finds out now whether the connection still works. */
  check() {
    this.#link?.check?.();
  }

  /** Starts over at once, as whoever is signed in now. */
  reopen() {
    if (!this.#link) return;
    this.#open();
    this.#state.set(CONNECTING);
  }

  /** A subscription's newest result. It starts again on each connection, and has no data between two. */
  watch<Data, Variables>(operation: Operation<Data, Variables>, variables: Variables): Store<Snapshot<Data>> {
    const payload = { query: String(operation), variables: variables as Record<string, unknown> };
    return createStore<Snapshot<Data>>(CONNECTING, (set) => {
      let stop: (() => void) | undefined;

      const subscribe = (client: Client) => {
        let wanted = true;
        const receive = ({ data, errors }: { data?: unknown; errors?: unknown }) => {
          if (!wanted) return;
          const error = refusalIn(errors);
          if (error?.retryable) this.#retry("offline", error);
          else if (error) set({ status: error instanceof Unauthenticated ? "signed-out" : "current", error });
          else if (data) set({ status: "current", data: data as Data });
        };
        const sink = { next: receive, error: (errors: unknown) => receive({ errors }), complete() {} };
        return together(() => (wanted = false), client.subscribe(payload, sink));
      };

      const follow = ({ status, data: client, error }: Snapshot<Client>) => {
        stop?.();
        stop = client && subscribe(client);
        if (!client) set({ status, error });
      };
      return together(this.#state.subscribe(follow), () => stop?.());
    });
  }

  #keepOpen(): () => void {
    const afterSilence = () => {
      this.#options.onSilence();
      this.#open();
      if (this.#state.get().status === "current") this.#state.set({ status: "offline" });
    };
    if (!this.#options.WebSocket)
      throw new NotConfigured("There is no WebSocket. On Node 20, pass the class from the package ws.");
    this.#failures = 0;
    this.#open();
    return together(
      onWaking(afterSilence),
      onWindow("online", afterSilence),
      onWindow("offline", () => this.#retry("offline")),
      onWindow("focus", () => this.#state.get().status === "signed-out" && this.#open()),
      () => {
        this.#link?.close();
        this.#link = undefined;
      },
    );
  }

  #open({ renewing = false } = {}) {
    const { base, credential, WebSocket } = this.#options;
    const url = new URL("graphql", base).href.replace(/^http/, "ws");
    let [wanted, steadyAt] = [true, Infinity];
    this.#replace(() => (wanted = false));

    const connect = (authorization: string | undefined) => {
      const onConnected = (client: Client) => {
        steadyAt = Date.now() + STEADY_MS;
        this.#state.set({ status: "current", data: client });
      };
      const onEnd = (ending: Ending) => {
        const wasConnected = steadyAt < Infinity;
        if (Date.now() > steadyAt) this.#failures = 0;
        if (ending === "silent" && wasConnected) this.#options.onSilence();
        if (ending !== "refused") return this.#retry("offline");
        credential.refused(authorization);
        const wasSignedOut = this.#state.get().status === "signed-out";
        if (wasSignedOut || (renewing && !wasConnected)) return this.#retry("signed-out");
        // There may be a new token, or a new cookie.
        this.#open({ renewing: true });
        if (wasConnected) this.#state.set(CONNECTING);
      };
      this.#link = openLink({ url, WebSocket: WebSocket!, authorization, onConnected, onEnd });
    };

    credential.authorization().then(
      (authorization) => wanted && connect(authorization),
      (error: HubError) => wanted && this.#retry(error.retryable ? "offline" : "signed-out", error),
    );
  }

  #retry(status: "offline" | "signed-out", error?: HubError) {
    const backOff = Math.min(FIRST_PAUSE_MS * 2 ** this.#failures++, LONGEST_PAUSE_MS[status]);
    const timer = setTimeout(() => this.#open(), jittered(backOff));
    this.#replace(() => clearTimeout(timer));
    this.#state.set({ status, error });
  }

  #replace(close: () => void) {
    this.#link?.close();
    this.#link = { close };
  }
}
