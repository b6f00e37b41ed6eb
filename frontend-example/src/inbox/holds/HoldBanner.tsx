import { Link } from "wouter";
import { useLive } from "../api/live";
import "./holds.css";
import { STATES, Target } from "./Target";

/** Names the strongest hold in force, and counts the rest. */
export function HoldBanner() {
  const [strongest, ...others] = useLive().holds ?? [];
  if (!strongest) return null;
  const { label, tone } = STATES[strongest.strength];
  return (
    <output className={`banner holds-banner ${tone}`}>
      <span>
        {label}: <Target hold={strongest} />
      </span>
      <Link href="/holds">{others.length > 0 ? `See all ${others.length + 1} holds` : "See why"}</Link>
    </output>
  );
}
