import { bearer } from "../address.js";
import { Unauthenticated, Unreachable } from "../errors.js";
import { unlessAborted } from "../timers.js";

const TOKEN_FUNCTION_MS = 10_000;

type MaybeToken = string | null | undefined;

/** A function is asked once, and again after the hub refuses its token. No token means signed out. */
export type Token = string | (() => MaybeToken | Promise<MaybeToken>);

/** What signs a person's requests in: a token, or else the browser's cookie. */
export class Credential {
  readonly #token: Token | undefined;
  #asking: Promise<string> | undefined;
  #known: string | undefined;

  constructor(token: Token | undefined) {
    this.#token = token;
  }

  get usesCookie(): boolean {
    return this.#token === undefined;
  }

  /** Whether there may be another token after this one is refused. */
  get renewable(): boolean {
    return typeof this.#token === "function";
  }

  /** The Authorization header. A missing token never falls back on the cookie, which may be someone else's. */
  async authorization(): Promise<string | undefined> {
    if (this.usesCookie) return undefined;
    const asking = (this.#asking ??= this.#ask());
    try {
      const authorization = await asking;
      if (asking === this.#asking) this.#known = authorization;
      return authorization;
    } catch (error) {
      if (asking === this.#asking) this.forget();
      throw error;
    }
  }

  /** Requests that were refused together share one new token. */
  refused(authorization: string | undefined) {
    if (authorization === this.#known) this.forget();
  }

  forget() {
    this.#asking = this.#known = undefined;
  }

  async #ask(): Promise<string> {
    const ask = async () => (typeof this.#token === "function" ? this.#token() : this.#token);
    const token = await unlessAborted(ask(), AbortSignal.timeout(TOKEN_FUNCTION_MS)).catch((cause) => {
      throw new Unreachable("The token function failed, or did not return in time.", { cause });
    });
    if (!token) throw new Unauthenticated("There is no token. Sign in.", { code: "unauthenticated" });
    return bearer(token);
  }
}
