// Mistakes in options that the compiler does not catch, or that plain JavaScript makes.

/** A misspelt `approvalsRequired` or `hide` would otherwise make a call easier, or send a secret. */
export function checkNames(options: object, known: readonly string[]) {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new TypeError(`Unknown option "${unknown}". The options are: ${known.join(", ")}.`);
}

export function checkedMs(ms: number, name: string): number {
  if (typeof ms === "number" && ms >= 0) return ms;
  throw new TypeError(`${name} is ${ms}. Give a number of milliseconds, from 0 up.`);
}
