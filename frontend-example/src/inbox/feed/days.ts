const FULL_DATE = new Intl.DateTimeFormat([], { dateStyle: "full" });

/** Events under the name of their day, in the reader's own time zone. */
export function byDay<Event extends { at: string }>(events: Event[]): [string, Event[]][] {
  const today = new Date();
  const yesterday = new Date(today.getFullYear(), today.getMonth(), today.getDate() - 1);
  const names = { [FULL_DATE.format(today)]: "Today", [FULL_DATE.format(yesterday)]: "Yesterday" };

  const days = new Map<string, Event[]>();
  for (const event of events) {
    const date = FULL_DATE.format(new Date(event.at));
    const day = names[date] ?? date;
    if (!days.has(day)) days.set(day, []);
    days.get(day)!.push(event);
  }
  return [...days];
}
