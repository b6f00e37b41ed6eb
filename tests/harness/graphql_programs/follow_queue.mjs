// Runs examples/apollo/live-queue.mjs, and prints each state. It asks stdin for each token.
import { createInterface } from "node:readline";
import WebSocket from "ws";

import { followQueue } from "./live-queue.mjs";

// As in a browser, an error that nothing listens to is not thrown.
globalThis.WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given);
    this.on("error", () => {});
  }
};

const [url, timeoutMs] = process.argv.slice(2);
const print = (value) => console.log(JSON.stringify(value));
const tokens = createInterface(process.stdin)[Symbol.asyncIterator]();

async function getToken() {
  print({ status: "asking for a token" });
  return (await tokens.next()).value;
}

followQueue({ url, getToken, onChange: print, timeoutMs: Number(timeoutMs) });
