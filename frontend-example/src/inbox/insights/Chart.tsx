import type { InsightsDayFragment as Day } from "../api/generated";
import { amount } from "../ui/amounts";
import { roughly } from "./words";

// The hub has already put each call in the reader's own day.
const DATE = new Intl.DateTimeFormat([], { month: "short", day: "numeric", timeZone: "UTC" });
const SHORT = new Intl.NumberFormat([], { notation: "compact" });

/** A bar for each day, and the same numbers as a table for those who cannot see or point at the bars. */
export function Chart({ days }: { days: Day[] }) {
  const busiest = days.reduce((most, day) => (day.calls > most.calls ? day : most));
  const top = roundedUp(busiest.calls);
  const part = (count: number, kind: string) =>
    count > 0 && <div className={kind} style={{ height: `${(100 * count) / top}%` }} />;

  return (
    <figure className="card stack">
      <figcaption className="row">
        <h3 className="grow">Calls a day</h3>
        <div className="row">
          <small className="insights-key person">Needed a person</small>
          <small className="insights-key automatic">Automatic</small>
        </div>
      </figcaption>
      <p className="for-readers">
        The busiest day was {dateOf(busiest)}, with {amount(busiest.calls)}. The table that follows has every
        day.
      </p>
      <div className="insights-chart" aria-hidden>
        <div className="insights-scale">
          {[top, top / 2, 0].map((value) => (
            <small key={value}>{SHORT.format(value)}</small>
          ))}
        </div>
        <div className="insights-bars">
          {days.map((day) => (
            <div
              key={day.day}
              title={`${dateOf(day)}: ${amount(day.calls - day.automatic)} of ${amount(day.calls)} needed a person`}
            >
              {part(day.automatic, "automatic")}
              {part(day.calls - day.automatic, "person")}
            </div>
          ))}
        </div>
        <div className="insights-dates">
          {[days[0]!, days[Math.floor(days.length / 2)]!, days.at(-1)!].map((day) => (
            <small key={day.day}>{dateOf(day)}</small>
          ))}
        </div>
      </div>
      <details className="insights-days">
        <summary>Show as a table</summary>
        <table aria-label="Calls a day">
          <thead>
            <tr>
              <th>Day</th>
              <th>Calls</th>
              <th>Needed a person</th>
              <th>Median answer</th>
            </tr>
          </thead>
          <tbody>
            {days.toReversed().map((day) => (
              <tr key={day.day}>
                <th scope="row">{dateOf(day)}</th>
                <td>{amount(day.calls)}</td>
                <td>{amount(day.calls - day.automatic)}</td>
                <td>{roughly(day.medianSecondsToAnswer)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </details>
    </figure>
  );
}

function dateOf({ day }: Day): string {
  return DATE.format(new Date(day));
}

/** The top of the scale: a round number whose half is whole. */
function roundedUp(most: number): number {
  const step = 10 ** Math.max(0, Math.ceil(Math.log10(most)) - 1);
  return Math.max(1, Math.ceil(most / step / 2)) * 2 * step;
}
