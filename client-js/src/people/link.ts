// One websocket, from connecting until it ends. `socket.ts` opens the next.
import { createClient, MessageType, stringifyMessage, type Client } from "graphql-ws/client";

const STEP_MS = 5_000; // To open, and again to be acknowledged.
const PING_MS = 10_000;
const PONG_MS = 4_000;
const CREDENTIAL_REFUSED = 4403;

export type Ending = "closed" | "silent" | "refused";

export type WebSocketClass = new (
  url: string,
  protocol: string,
) => { send(message: string): void; close(code?: number): void; terminate?(): void };

export type LinkOptions = {
  url: string;
  WebSocket: WebSocketClass;
  authorization: string | undefined;
  onConnected: (client: Client) => void;
  onEnd: (ending: Ending) => void;
};

export type Link = {
  /** After this, neither callback is called. */
  close: () => void;
  /** Pings now, unless a reply is due already. */
  check?: () => void;
};

export function openLink({ url, WebSocket, authorization, onConnected, onEnd }: LinkOptions): Link {
  let socket: InstanceType<WebSocketClass> | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let closed = false;

  function close() {
    closed = true;
    clearTimeout(timer);
    Promise.resolve(client.dispose()).catch(() => {}); // It may never have connected.
    // `dispose` leaves a socket that is still connecting, and Chromium holds later ones behind it for minutes.
    socket?.close(1000);
  }

  function end(ending: Ending) {
    if (closed) return;
    close();
    socket?.terminate?.(); // The package `ws` would wait 30 seconds for the other side to close.
    onEnd(ending);
  }

  function expectReply(ms: number) {
    clearTimeout(timer);
    if (!closed) timer = setTimeout(() => end("silent"), ms);
  }

  function gotReply() {
    clearTimeout(timer);
    timer = undefined;
  }

  function check() {
    if (closed || timer) return;
    socket?.send(stringifyMessage({ type: MessageType.Ping }));
    expectReply(PONG_MS);
  }

  const onClose = (event: unknown) =>
    end((event as CloseEvent | undefined)?.code === CREDENTIAL_REFUSED ? "refused" : "closed");

  const client: Client = createClient({
    url,
    webSocketImpl: class extends WebSocket {
      constructor(address: string, protocol: string) {
        super(address, protocol);
        // oxlint-disable-next-line typescript/no-this-alias -- graphql-ws shows its socket only once it is open
        socket = this;
      }
    },
    connectionParams: authorization ? { authorization } : undefined,
    lazy: false,
    retryAttempts: 0, // Its own retries end for good on some close codes, and hide a dead token on another.
    keepAlive: PING_MS,
    onNonLazyError: onClose,
    on: {
      opened: () => expectReply(STEP_MS),
      connected() {
        gotReply();
        if (!closed) onConnected(client);
      },
      ping: (received) => received || timer || expectReply(PONG_MS),
      pong: (received) => received && gotReply(),
      closed: onClose,
    },
  });
  expectReply(STEP_MS);
  return { close, check };
}
