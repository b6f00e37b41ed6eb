// One GraphQL request over HTTP, for people and agents alike. It is never repeated here.
import { HubError, NoResponse, NotConfigured, TooLarge, Unreachable } from "./errors.js";
import { parseJson, stringifyJson } from "./json.js";
import type { Operation } from "./operation.js";
import { refusalIn } from "./refusals.js";
import { anyOf } from "./timers.js";

// An upload's progress cannot be seen, so it gets the time that it needs at this speed.
const SLOWEST_BYTES_PER_MS = 50;

export type Post = {
  base: URL;
  /** Left out, the browser's cookie signs in. */
  authorization?: string;
  /** How long the connection may be silent. */
  timeoutMs: number;
  /** If it aborts, its reason is thrown. */
  signal?: AbortSignal;
};

export async function post<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: Variables,
  options: Post,
): Promise<Data> {
  const { status, text } = await exchange(stringifyJson({ query: String(operation), variables }), options);
  const { data, errors } = resultIn(text);
  if (status === 200 && data && !errors) return data as Data;
  throw refusalIn(errors) ?? notFromTheHub(status);
}

async function exchange(body: string, { base, authorization, timeoutMs, signal }: Post) {
  const silence = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  function allow(ms: number) {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), ms);
  }

  allow(timeoutMs + body.length / SLOWEST_BYTES_PER_MS);
  try {
    const response = await fetch(new URL("graphql", base), {
      method: "POST",
      body,
      headers: { "Content-Type": "application/json", ...(authorization && { Authorization: authorization }) },
      credentials: authorization ? "omit" : "include",
      redirect: "manual",
      signal: anyOf(signal ? [signal, silence.signal] : [silence.signal]),
    });
    const watched = new TransformStream({
      transform(chunk, next) {
        allow(timeoutMs);
        next.enqueue(chunk);
      },
    });
    return { status: response.status, text: await new Response(response.body?.pipeThrough(watched)).text() };
  } catch (cause) {
    signal?.throwIfAborted();
    if (silence.signal.aborted) throw new NoResponse(`The hub at ${base.host} did not respond in time.`);
    throw new Unreachable(`Cannot reach the hub at ${base.host}.`, { cause });
  } finally {
    clearTimeout(timer);
  }
}

function resultIn(text: string): { data?: unknown; errors?: unknown } {
  try {
    return parseJson(text) ?? {};
  } catch {
    return {};
  }
}

/** The response came from a proxy or another server. */
function notFromTheHub(status: number): HubError {
  if (status === 413)
    return new TooLarge("A proxy refused the request as too large. Send less.", { code: "too_large" });
  if (status >= 500 || status === 408 || status === 429)
    return new Unreachable(`The hub is unavailable: its address answered ${status}.`);
  return new NotConfigured(`No hub is at this address: it answered ${status || "with a redirect"}.`);
}
