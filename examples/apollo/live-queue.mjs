// A live list and badge with Apollo Client 4: npm install @apollo/client graphql graphql-ws rxjs
//
//   const stop = followQueue({ url: "wss://hub.example.com/graphql", getToken, onChange: render });
//
// `onChange` gets a `status` of "current", "offline" or "signed out". Only "current" has a `badge` and `items`,
// because an old count says that nobody is waiting. `getToken` is asked at each connection, so it can renew.
import { ApolloClient, gql, InMemoryCache } from "@apollo/client";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { createClient } from "graphql-ws";
import { catchError, concatMap, defer, of, repeat, Subject, takeWhile, throttle, timeout, timer } from "rxjs";

// Unlike badgeChanged, it also tells of votes and of anything else that leaves the same items open.
const CHANGED = gql`subscription { queueChanged { revision } }`;
const QUEUE = gql`{ badgeCount actionItems { nodes { id title approvedBy { name } } } }`;

export function followQueue({ url, getToken, onChange, timeoutMs = 10_000 }) {
  let wasRefused = false;

  /** The states of one connection. The last says how it ended. */
  function connect() {
    let closeCode, pongTimer;
    const socket = createClient({
      url,
      connectionParams: async () => ({ authorization: `Bearer ${await getToken()}` }),
      retryAttempts: 0, // Its own retries are silent, and would go on with a token that has ended.
      keepAlive: timeoutMs, // A socket can die without closing.
      on: {
        ping: (received) => received || (pongTimer = setTimeout(socket.terminate, timeoutMs)),
        pong: () => clearTimeout(pongTimer),
        closed: (event) => (closeCode = event.code),
      },
    });
    const client = new ApolloClient({ link: new GraphQLWsLink(socket), cache: new InMemoryCache() });
    const readDone = new Subject();

    return client.subscribe({ query: CHANGED }).pipe(
      timeout({ first: timeoutMs }), // The first change comes at once.
      throttle(() => readDone, { trailing: true }), // Changes during a read share the next one.
      concatMap(async ({ error }) => {
        if (error) throw error;
        const { data } = await client.query({ query: QUEUE, fetchPolicy: "network-only" });
        wasRefused = false;
        readDone.next();
        return { status: "current", badge: data.badgeCount, items: data.actionItems.nodes };
      }),
      catchError(() => {
        const refused = closeCode === 4403; // The token has ended. One more try can bring a new one.
        const status = refused && wasRefused ? "signed out" : "offline";
        wasRefused = refused;
        socket.terminate();
        return of({ status });
      }),
    );
  }

  const following = defer(connect)
    .pipe(
      repeat({ delay: () => timer(500 + Math.random() * 1000) }),
      takeWhile(({ status }) => status !== "signed out", true),
    )
    .subscribe(onChange);
  return () => following.unsubscribe();
}
