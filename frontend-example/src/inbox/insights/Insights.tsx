import { useState } from "react";
import { InsightsDocument, type InsightsQuery } from "../api/generated";
import { SLOW, useSnapshot } from "../api/snapshots";
import type { Place } from "../settings/place";
import { amount } from "../ui/amounts";
import { Figures } from "../ui/Figures";
import { Section } from "../ui/parts";
import { Loaded } from "../ui/states";
import { Chart } from "./Chart";
import "./insights.css";
import { Tools } from "./Tools";
import { neededShare, roughly } from "./words";

const PERIODS = [7, 30, 90];

export function Insights({ workspace: { slug } }: Place) {
  const [days, setDays] = useState(30);
  const [utcOffsetMinutes] = useState(() => -new Date().getTimezoneOffset());
  const read = useSnapshot(InsightsDocument, { slug, days, utcOffsetMinutes }, SLOW);
  const period = (
    <select
      className="insights-period"
      aria-label="Period"
      value={days}
      onChange={({ target }) => setDays(Number(target.value))}
    >
      {PERIODS.map((count) => (
        <option key={count} value={count}>
          Last {count} days
        </option>
      ))}
    </select>
  );

  return (
    <Section
      title="Insights"
      hint="What agents asked to do here, and how much of it needed a person. Questions are left out."
      action={period}
    >
      <Loaded read={read}>
        {({ workspace }) => (
          <div className="stack insights" aria-busy={read.stale}>
            <Report slug={slug} report={workspace} />
          </div>
        )}
      </Loaded>
    </Section>
  );
}

function Report({ slug, report }: { slug: string; report: InsightsQuery["workspace"] }) {
  const { insightsOverall: overall, insightsByDay: byDay, insights: tools } = report;
  if (overall.calls === 0) return <p className="card muted">No agent asked for an approval in this time.</p>;
  return (
    <>
      <Figures
        values={{
          Calls: amount(overall.calls),
          "Needed a person": neededShare(overall),
          "Median time to answer": roughly(overall.medianSecondsToAnswer),
          "9 in 10 answered within": roughly(overall.p90SecondsToAnswer),
        }}
      />
      <Chart days={byDay} />
      <Tools slug={slug} tools={tools} days={byDay.length} />
    </>
  );
}
