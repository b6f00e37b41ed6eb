import { amount } from "../ui/amounts";

const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["min", 60],
] as const;

/** The share of calls that needed a person. Rounding never makes it look like none, or all. */
export function neededShare({ calls, automatic }: { calls: number; automatic: number }): string {
  if (calls === 0) return "–";
  const percent = Math.round((100 * (calls - automatic)) / calls);
  if (percent === 0 && automatic < calls) return "<1%";
  return percent === 100 && automatic > 0 ? ">99%" : `${percent}%`;
}

export function roughly(seconds: number | null): string {
  if (seconds === null) return "–";
  if (seconds < 1) return "<1 s";
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? ["s", 1];
  const count = seconds / size;
  return `${amount(Number(count.toFixed(size > 1 && count < 10 ? 1 : 0)))} ${unit}`;
}
