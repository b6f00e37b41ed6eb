// What the agents of tests/client share. See programs.py there.
import { stringifyJson } from "holdhub-client";

export const say = (printed) => console.log(stringifyJson(printed));

export const hub = { onWait: (item) => say({ waiting: item.id }), onPause: () => say({ paused: true }) };

const interruption = new AbortController();
process.on("SIGINT", () => interruption.abort());
export const { signal } = interruption;

/** Prints what a call threw. */
export function failed(error) {
  say(error === signal.reason ? { interrupted: true } : { error: [error.name, error.message] });
}
