// Which hub a call goes to, and as which agent.
import { baseOf, bearer } from "../address.js";
import { NotConfigured, type Suspended } from "../errors.js";
import type { RaisedItem } from "./items.js";
import { checkedMs, checkNames } from "./option-checks.js";

const DEFAULT_URL = "http://127.0.0.1:8000";
const PATIENCE_MS = 60_000;

export type HubSettings = {
  /** The default is HUB_URL. */
  url?: string | URL;
  /** An agent's token. The default is HUB_TOKEN. */
  token?: string;
  /** How long a request is retried while the hub is unreachable. The default is a minute. */
  patienceMs?: number;
  /** Called with each item before the wait for its answer, for example to print its `url`. */
  onWait?: (item: RaisedItem) => unknown;
  /** Called with the hub's refusal before an approved call waits for a pause to end. */
  onPause?: (pause: Suspended) => unknown;
};

export type CallOptions = {
  hub?: HubSettings;
  /** If it aborts, the call throws its reason. */
  signal?: AbortSignal | undefined;
};

export const CALL_OPTIONS = ["hub", "signal"] as const;

/** What the requests of one call share. */
export type Caller = Pick<HubSettings, "onWait" | "onPause"> & {
  base: URL;
  authorization: string;
  patienceMs: number;
  signal?: AbortSignal;
};

export function callerOf({ hub = {}, signal }: CallOptions): Caller {
  checkNames(hub, ["url", "token", "patienceMs", "onWait", "onPause"]);
  const environment = (globalThis as { process?: { env?: Record<string, string | undefined> } }).process?.env;
  const token = hub.token ?? environment?.HUB_TOKEN;
  if (!token)
    throw new NotConfigured("Set HUB_TOKEN to an agent's token. The inbox makes one, under Settings.");
  signal?.throwIfAborted();
  return {
    base: baseOf(hub.url ?? (environment?.HUB_URL || DEFAULT_URL)),
    authorization: bearer(token),
    patienceMs: checkedMs(hub.patienceMs ?? PATIENCE_MS, "patienceMs"),
    onWait: hub.onWait,
    onPause: hub.onPause,
    signal,
  };
}

/** The same, but retrying for no longer than this. */
export function within(caller: Caller, ms: number): Caller {
  return { ...caller, patienceMs: Math.min(caller.patienceMs, ms) };
}
