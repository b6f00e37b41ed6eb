const NUMBER = new Intl.NumberFormat([], { maximumFractionDigits: 6 });

const UNITS = [
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
  ["second", 1],
] as const;

export function amount(value: number): string {
  return NUMBER.format(value);
}

/** An exact span in the largest unit that divides it: "1 hour", or "90 minutes". */
export function span(seconds: number): string {
  const [unit, size] = UNITS.find(([, length]) => seconds % length === 0) ?? UNITS[3];
  return `${amount(seconds / size)} ${unit}${seconds === size ? "" : "s"}`;
}
