import { baseOf } from "../address.js";
import { NotConfigured } from "../errors.js";
import {
  AnswerDocument,
  BadgeDocument,
  QueueChangedDocument,
  type AnswerInput,
  type BadgeSubscription,
} from "../generated.js";
import type { Operation } from "../operation.js";
import { Credential, type Token } from "./credential.js";
import {
  readItem,
  readQueue,
  type ItemDetails,
  type ItemState,
  type Queue,
  type QueueOptions,
} from "./items.js";
import type { WebSocketClass } from "./link.js";
import { liveRead, type Read } from "./reads.js";
import { Requests, type RequestOptions } from "./requests.js";
import { Socket } from "./socket.js";
import { CONNECTING, createStore, together, type Snapshot, type Status, type Store } from "./store.js";

export type Badge = BadgeSubscription["badgeChanged"];

export type ConnectOptions = {
  /** The hub's address, with its path if it has one. In a browser, the default is the page's origin. */
  url?: string | URL;
  /** Left out, the browser's cookie signs in. */
  token?: Token;
  /** For Node 20, which has none of its own: the class from the package `ws`. */
  WebSocket?: WebSocketClass;
};

export type MutateOptions = RequestOptions & {
  /** Whether it may be sent again after a lost reply, as one with an idempotency key may. */
  repeatable?: boolean;
};

/** A person's connection to a hub. Its socket is open while any of its stores has a subscriber. */
export function connect(options: ConnectOptions = {}): Connection {
  return new Connection(options);
}

export class Connection {
  /** The hub's address, which is also the inbox's. */
  readonly url: string;
  /** The socket's status, or "offline" while any live read shows data that it could not bring up to date. */
  readonly status: Store<Status>;
  readonly #credential: Credential;
  readonly #requests: Requests;
  readonly #socket: Socket;
  readonly #changes: Store<Snapshot<unknown>>;
  readonly #refreshes = createStore(0);
  readonly #reconnects = createStore(0);
  readonly #outdatedReads = createStore(0);

  constructor(options: ConnectOptions) {
    const { url = "/", token, WebSocket = globalThis.WebSocket } = options;
    if ("token" in options && token == null)
      throw new NotConfigured("The token is missing. To use the cookie, leave the option out.");
    const base = baseOf(url, globalThis.location?.href);
    const credential = (this.#credential = new Credential(token));
    this.url = base.href;
    // When a request or the socket goes silent, the other is in doubt too.
    this.#requests = new Requests(base, credential, () => this.#socket.check());
    this.#socket = new Socket({
      base,
      credential,
      WebSocket,
      onSilence: () => this.#requests.closeDeadConnections(),
    });
    this.#changes = this.watch(QueueChangedDocument, {});
    this.status = createStore<Status>("connecting", (set) => {
      const update = () => {
        const { status } = this.#socket.state.get();
        set(status === "current" && this.#outdatedReads.get() > 0 ? "offline" : status);
      };
      return together(this.#socket.state.subscribe(update), this.#outdatedReads.subscribe(update));
    });
  }

  /** It has a count only while it is current: an old count would say that nobody is waiting. */
  badge(): Store<Snapshot<Badge>> {
    const newest = this.watch(BadgeDocument, {});
    return createStore<Snapshot<Badge>>(CONNECTING, (set) => {
      const update = () => {
        const { status, data, error } = newest.get();
        if (status === "current" && this.#outdatedReads.get() > 0) set({ status: "offline" });
        else set({ status, data: data?.badgeChanged, error });
      };
      return together(newest.subscribe(update), this.#outdatedReads.subscribe(update));
    });
  }

  /** The items that are addressed to the person, in all their workspaces, most urgent first. */
  queue(options: QueueOptions = {}): Store<Snapshot<Queue>> {
    return this.live(readQueue(options));
  }

  /** One item with its texts, also after it is settled. */
  item(id: string): Store<Snapshot<ItemDetails>> {
    return this.live(readItem(id));
  }

  /** Approves, denies or replies. It is sent once: after `Unreachable`, the item shows whether it arrived. */
  async answer(input: AnswerInput, options?: RequestOptions): Promise<ItemState> {
    return (await this.mutate(AnswerDocument, { input }, options)).answer!;
  }

  /** Any reading, repeated whenever the person's lists or one of the `triggers` change. */
  live<Data>(read: Read<Data>, ...triggers: Store<unknown>[]): Store<Snapshot<Data>> {
    const options = {
      requests: this.#requests,
      changes: this.#changes,
      resets: this.#reconnects,
      triggers: [this.#refreshes, ...triggers],
    };
    const result = liveRead(read, options);
    return createStore<Snapshot<Data>>(CONNECTING, (set) => {
      let counted = 0;
      const count = (outdated: number) => {
        const change = outdated - counted;
        counted = outdated;
        this.#outdatedReads.set(this.#outdatedReads.get() + change);
      };
      const update = (snapshot: Snapshot<Data>) => {
        count(Number(snapshot.status === "offline" && snapshot.data !== undefined));
        set(snapshot);
      };
      return together(result.subscribe(update), () => count(0));
    });
  }

  /** The newest result of any subscription. It starts again on each connection, and has no data between two. */
  watch<Data, Variables>(
    subscription: Operation<Data, Variables>,
    variables: NoInfer<Variables>,
  ): Store<Snapshot<Data>> {
    return this.#socket.watch(subscription, variables);
  }

  /** Any query, once. It gets a second try if the hub cannot be reached. */
  query<Data, Variables>(
    query: Operation<Data, Variables>,
    variables: NoInfer<Variables>,
    options: RequestOptions = {},
  ): Promise<Data> {
    return this.#requests.twice(query, variables, options);
  }

  /** Any mutation. Whatever comes of it, the live reads are repeated. */
  async mutate<Data, Variables>(
    mutation: Operation<Data, Variables>,
    variables: NoInfer<Variables>,
    options: MutateOptions = {},
  ): Promise<Data> {
    try {
      return await this.#requests[options.repeatable ? "twice" : "once"](mutation, variables, options);
    } finally {
      if (this.#socket.state.get().status === "signed-out") this.#socket.reopen(); // It may have been a sign-in.
      this.refresh();
    }
  }

  /** Repeats every live read now. */
  refresh = (): void => this.#refreshes.set(this.#refreshes.get() + 1);

  /** Call it after a sign-in or a sign-out. It empties the stores, and starts over with a new token. */
  reconnect = (): void => {
    this.#credential.forget();
    this.#reconnects.set(this.#reconnects.get() + 1);
    this.#socket.reopen();
  };
}
