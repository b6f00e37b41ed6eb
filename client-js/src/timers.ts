/** Safari has `AbortSignal.any` only from 17.4. */
export function anyOf(signals: AbortSignal[]): AbortSignal {
  if (AbortSignal.any) return AbortSignal.any(signals);
  const any = new AbortController();
  for (const signal of signals) {
    if (signal.aborted) any.abort();
    signal.addEventListener("abort", () => any.abort(), { signal: any.signal });
  }
  return any.signal;
}

/** Settles as the promise does, unless the signal aborts first. */
export function unlessAborted<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    // Many calls may share the signal, and Node warns of a leak at its eleventh listener.
    const own = signal && anyOf([signal]);
    own?.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => own?.removeEventListener("abort", abort));
  });
}

export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await unlessAborted(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Between half of this time and all of it, so that clients which failed together do not return together. */
export function jittered(ms: number): number {
  return ms * (0.5 + Math.random() / 2);
}
