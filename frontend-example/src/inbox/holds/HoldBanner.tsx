import { Link } from "wouter";
import { useLive } from "../api/live";
import "./holds.css";
import { widestFirst } from "./order";
import { STATES, Target } from "./Target";

/** Names the widest hold in force, and counts the rest. */
export function HoldBanner() {
  const [widest, ...others] = widestFirst(useLive().holds ?? []);
  if (!widest) return null;
  const { label, tone } = STATES[widest.strength];
  return (
    <output className={`banner holds-banner ${tone}`}>
      <span>
        {label}: <Target hold={widest} />
      </span>
      <Link href="/holds">{others.length > 0 ? `See all ${others.length + 1} holds` : "See why"}</Link>
    </output>
  );
}
