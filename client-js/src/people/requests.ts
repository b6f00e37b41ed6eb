// A person's requests over HTTP: with a timeout, a token that is renewed, and no dead connection used twice.
import { HubError, NoResponse, Unauthenticated } from "../errors.js";
import { post } from "../http.js";
import type { Operation } from "../operation.js";
import { sleep, unlessAborted } from "../timers.js";
import type { Credential } from "./credential.js";

export const TIMEOUT_MS = 15_000;
const SECOND_TRY_MS = 300;
const BROWSER_CONNECTIONS = 6; // To one host.
const PROBE_MS = 2_000;

export type RequestOptions = {
  /** How long the hub may be silent. The default is 15 seconds. */
  timeoutMs?: number;
  signal?: AbortSignal;
};

export class Requests {
  readonly #base: URL;
  readonly #credential: Credential;
  readonly #onSilence: () => void;
  #probing: Promise<unknown> | undefined;

  constructor(base: URL, credential: Credential, onSilence: () => void) {
    this.#base = base;
    this.#credential = credential;
    this.#onSilence = onSilence;
  }

  /** The hub does nothing for a token that it refuses, so even a write is sent again with a new one. */
  async once<Data, Variables>(
    operation: Operation<Data, Variables>,
    variables: Variables,
    { timeoutMs = TIMEOUT_MS, signal }: RequestOptions,
  ): Promise<Data> {
    for (let renewed = false; ; renewed = true) {
      const authorization = await unlessAborted(this.#credential.authorization(), signal);
      if (this.#probing) await unlessAborted(this.#probing, signal);
      try {
        return await post(operation, variables, { base: this.#base, authorization, timeoutMs, signal });
      } catch (error) {
        if (error instanceof NoResponse) {
          this.closeDeadConnections();
          this.#onSilence();
        }
        if (!(error instanceof Unauthenticated)) throw error;
        this.#credential.refused(authorization);
        if (renewed || !this.#credential.renewable) throw error;
      }
    }
  }

  /** For what is safe to repeat. The first try gets a third of the time, as its connection may be dead. */
  async twice<Data, Variables>(
    operation: Operation<Data, Variables>,
    variables: Variables,
    { timeoutMs = TIMEOUT_MS, signal }: RequestOptions,
  ): Promise<Data> {
    try {
      return await this.once(operation, variables, { timeoutMs: timeoutMs / 3, signal });
    } catch (error) {
      if (!(error instanceof HubError && error.retryable)) throw error;
    }
    await sleep(SECOND_TRY_MS, signal);
    return this.once(operation, variables, { timeoutMs: (2 * timeoutMs) / 3, signal });
  }

  /**
   * What silenced one connection has often silenced the idle ones too, and each would cost a request its whole
   * timeout. So all of them get a small request at once. Aborting one that is not answered closes it.
   */
  closeDeadConnections() {
    const probe = () =>
      fetch(new URL("healthz", this.#base), {
        mode: "no-cors",
        cache: "no-store",
        // Browsers keep the connections that carry cookies apart from the others.
        credentials: this.#credential.usesCookie ? "include" : "omit",
        signal: AbortSignal.timeout(PROBE_MS),
      }).then((response) => response.text());
    this.#probing ??= Promise.allSettled(Array.from({ length: BROWSER_CONNECTIONS }, probe)).then(
      () => (this.#probing = undefined),
    );
  }
}
