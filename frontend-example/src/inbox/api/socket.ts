import { createClient, type Client, type Sink, type SubscribePayload } from "graphql-ws";
import { Store } from "./store";

const PING_MS = 10_000;
const PONG_MS = 4_000;
const HIDDEN_BEAT_MS = 70_000; // Browsers run a hidden tab's timers as seldom as once a minute.
const LONGEST_PAUSE_MS = 5_000;
const CREDENTIAL_ENDED = 4403;

export type Connection = "connecting" | "online" | "offline" | "refused";

export const connection = new Store<Connection>("connecting");

type Subscription = { payload: SubscribePayload; sink: Sink<never>; stop?: () => void };

const subscriptions = new Set<Subscription>();
let socket: Client | undefined;
let timer: number | undefined;
let failures = 0;

/** A subscription that starts again on each new connection, however long that takes to come. */
export function subscribe(payload: SubscribePayload, sink: Sink<never>): () => void {
  const subscription: Subscription = { payload, sink };
  subscriptions.add(subscription);
  if (connection.get() === "online") start(subscription);
  return () => {
    subscriptions.delete(subscription);
    subscription.stop?.();
  };
}

/** Keep a connection, as whoever is signed in now, until the returned function is called. */
export function stayConnected(): () => void {
  const listening = new AbortController();
  const { signal } = listening;
  addEventListener("online", open, { signal });
  addEventListener("offline", () => lose(), { signal });

  // Timers stop while a laptop sleeps, and its socket may have died with no close event.
  let last = { at: Date.now(), hidden: document.hidden };
  const beat = setInterval(() => {
    const now = { at: Date.now(), hidden: document.hidden };
    if (now.at - last.at > (last.hidden || now.hidden ? HIDDEN_BEAT_MS : PING_MS)) {
      lose();
      open();
    }
    last = now;
  }, 500);

  connection.set("connecting");
  open();
  return () => {
    listening.abort();
    clearInterval(beat);
    close();
    connection.set("connecting");
  };
}

// graphql-ws's own retries stop permanently on some close codes, so each connection gets a client of its own.
function open() {
  close();
  const expectReply = () => later(lose, PONG_MS);
  const own: Client = createClient({
    url: new URL("/graphql", location.href).href.replace(/^http/, "ws"),
    lazy: false,
    retryAttempts: 0,
    keepAlive: PING_MS,
    onNonLazyError: (cause) => own === socket && lose((cause as CloseEvent | undefined)?.code),
    on: {
      connected() {
        if (own !== socket) return;
        clearTimeout(timer);
        failures = 0;
        connection.set("online");
        subscriptions.forEach(start);
      },
      ping: (received) => own === socket && !received && expectReply(),
      pong: (received) => own === socket && received && clearTimeout(timer),
      closed: (event) => own === socket && lose((event as CloseEvent).code),
    },
  });
  socket = own;
  later(lose, PING_MS);
}

function start(subscription: Subscription) {
  const own = socket;
  const { payload, sink } = subscription;
  subscription.stop?.();
  subscription.stop = own?.subscribe(payload, {
    next: (result) => own === socket && sink.next(result as never),
    // The inbox's subscriptions never end, so after one that does, nothing on screen can be trusted.
    error: () => own === socket && lose(),
    complete() {},
  });
}

function lose(code?: number) {
  close();
  connection.set(code === CREDENTIAL_ENDED ? "refused" : "offline");
  // The jitter keeps all clients from reconnecting to a restarted hub at once.
  later(open, Math.min(250 * 2 ** failures++, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2));
}

function close() {
  const old = socket;
  socket = undefined;
  clearTimeout(timer);
  Promise.resolve(old?.dispose()).catch(() => {}); // It may never have connected.
}

function later(action: () => void, ms: number) {
  clearTimeout(timer);
  timer = window.setTimeout(() => action(), ms);
}
