/** From dates, times and durations as people write them to RFC 3339. What cannot be read gives undefined. */

const DATE = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/;
const TIME =
  /^(\d\d?)(?:[:.]([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)? ?([ap]m)? ?(z|[+-](?:[01]\d|2[0-3]):[0-5]\d)?$/i;
const ISO_DURATION = /^P(?=.*\d)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+S)?)?$/;
const AMOUNT =
  /(\d+(?:\.\d+)?) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)[ ,]*/gy;
const SECONDS_IN: Record<string, number> = { w: 604_800, d: 86_400, h: 3_600, m: 60, s: 1 };

/** "zoned" takes a time that has no offset for one in the browser's zone. */
type Zoning = "zoned" | "as typed";

const twoDigits = (value: string | number) => String(value).padStart(2, "0");

export function readDate(text: string): string | undefined {
  const [, year, month = "", day = ""] = DATE.exec(text) ?? [];
  const date = `${year}-${twoDigits(month)}-${twoDigits(day)}`;
  return new Date(`${date}T00:00Z`).toJSON()?.startsWith(date) ? date : undefined;
}

function readClock(text: string): { clock: string; offset?: string } | undefined {
  const [, hours, minutes, seconds = "00", half, offset] = TIME.exec(text) ?? [];
  if (!(minutes || half) || Number(hours) > (half ? 12 : 23)) return undefined;
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === "pm" ? 12 : 0) : Number(hours);
  return { clock: `${twoDigits(hour)}:${minutes ?? "00"}:${seconds}`, offset: offset?.toUpperCase() };
}

export function readTime(text: string, zoning: Zoning): string | undefined {
  const time = readClock(text);
  return time && time.clock + (time.offset ?? (zoning === "zoned" ? offsetToday() : ""));
}

function offsetToday(): string {
  const behind = new Date().getTimezoneOffset();
  const minutes = Math.abs(behind);
  return `${behind > 0 ? "-" : "+"}${twoDigits(Math.floor(minutes / 60))}:${twoDigits(minutes % 60)}`;
}

export function readMoment(text: string, zoning: Zoning): string | undefined {
  const [, day = "", rest = ""] = /^([\d./-]+)(?:T|,? +)(.+)$/i.exec(text) ?? [];
  const [date, time] = [readDate(day), readClock(rest)];
  if (!date || !time) return undefined;
  if (time.offset || zoning === "as typed") return `${date}T${time.clock}${time.offset ?? ""}`;
  const local = new Date(`${date}T${time.clock.slice(0, 8)}`);
  if (twoDigits(local.getHours()) !== time.clock.slice(0, 2)) return undefined; // The clocks skip that hour.
  // In UTC, since zod refuses any other offset unless it is told not to.
  return local.toISOString().replace(".000", time.clock.slice(8));
}

/** Seconds that were typed stay, for the hub to refuse. */
export function withoutSeconds(time: string): string {
  return time.replace(/(?<=\d\d:\d\d):00(?=Z?$)/, "");
}

export function withFraction(time: string, digits: number): string {
  return time.replace(
    /(?<=:\d\d:\d\d)(?:\.(\d+))?/,
    (_, fraction = "") => `.${fraction.padEnd(digits, "0")}`,
  );
}

export function readDuration(text: string): string | undefined {
  const iso = text.toUpperCase();
  if (ISO_DURATION.test(iso)) return iso.replaceAll(/Y(?=\d+D)|H(?=\d+S)/g, "$&0M");
  const words = text.toLowerCase().replace(/^(\d+):([0-5]\d):([0-5]\d)$/, "$1h $2m $3s");
  const amounts = [...words.matchAll(AMOUNT)];
  if (!words || amounts.map(([all]) => all).join("") !== words) return undefined;
  const sum = amounts.reduce((total, [, count, unit]) => total + Number(count) * SECONDS_IN[unit![0]!]!, 0);
  const total = Number(sum.toFixed(6));
  return Number.isSafeInteger(total) ? isoDuration(total) : undefined;
}

/** RFC 3339 lets no unit be left out between two others. */
function isoDuration(total: number): string {
  const days = Math.floor(total / 86_400);
  const clock = `${Math.floor(total / 3_600) % 24}H${Math.floor(total / 60) % 60}M${total % 60}S`
    .replace(/^(0[HMS])+/, "")
    .replace(/(?<=[HM])(0[MS])+$/, "");
  return `P${days ? `${days}D` : ""}${clock ? `T${clock}` : days ? "" : "T0S"}`;
}
