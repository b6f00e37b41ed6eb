// A person's connection in Node, for tests/client/js. It takes commands and prints what it sees, a JSON line each.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { connect, parseJson, stringifyJson } from "holdhub-client";
import { WebSocket } from "ws";

const { url, token, tokenFile } = JSON.parse(process.argv[2]);
const print = (name, value) => console.log(stringifyJson({ name, value }));
const described = (error) => error && { name: error.name, message: error.message, ...error.details };

function askForToken() {
  print("asked for a token", true);
  return readFileSync(tokenFile, "utf8");
}

const hub = connect({ url, token: tokenFile ? askForToken : token, WebSocket });
const stops = [];

for await (const line of createInterface({ input: process.stdin })) {
  const { name, method, given } = parseJson(line);
  const result = hub[method](...given);
  if (result?.subscribe) {
    stops.push(
      result.subscribe((snapshot) => print(name, { ...snapshot, error: described(snapshot.error) })),
    );
  } else {
    Promise.resolve(result).then(
      (data) => print(name, { data }),
      (error) => print(name, { error: described(error) }),
    );
  }
}
// With no subscriber left, nothing may keep the process alive.
for (const stop of stops) stop();
