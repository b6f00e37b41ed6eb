// The JavaScript agent of tests/client/both. agent.py there is the same in Python.
import { requiresApproval } from "holdhub-client";
import { failed, hub, say, signal } from "./program.mjs";

const { hurried, ...options } = JSON.parse(process.argv[2]);
if (hurried) {
  // It gives a silent connection up within seconds.
  const start = setTimeout;
  globalThis.setTimeout = (run, ms, ...more) => start(run, ms >= 15_000 ? ms / 20 : ms, ...more);
}

const refund = requiresApproval((ran) => say({ ran }), {
  tool: "refund",
  title: ({ order }) => `Refund order ${order}?`,
  hide: ["card"],
  hub,
  ...options,
});

await refund({ order: 2n ** 63n + 1n, cents: 4900, card: "4242" }, { signal }).catch(failed);
