import { createStore } from "holdhub-client";
import { useStore } from "../api/store";

const now = createStore(Date.now());
setInterval(() => now.set(Date.now()), 10_000);

const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["min", 60],
] as const;

/** "5 min ago" or "in 2 h", kept current. `bare` gives only the span. */
export function Time({ at, bare }: { at: string; bare?: boolean }) {
  const seconds = (useStore(now) - Date.parse(at)) / 1000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  const span = size
    ? `${(seconds < 0 ? Math.round : Math.floor)(Math.abs(seconds) / size)} ${unit}`
    : "under a minute";
  const past = size ? `${span} ago` : "just now";
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {bare ? span : seconds < -10 ? `in ${span}` : past}
    </time>
  );
}

const THIS_YEAR = new Intl.DateTimeFormat([], {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});
const ANY_YEAR = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

/** The date and the time of day, for history. This year goes without saying. */
export function Moment({ at }: { at: string }) {
  const date = new Date(at);
  const format = date.getFullYear() === new Date(now.get()).getFullYear() ? THIS_YEAR : ANY_YEAR;
  return <time dateTime={at}>{format.format(date)}</time>;
}
