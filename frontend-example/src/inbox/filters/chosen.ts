import { useSearchParams } from "wouter";
import type { AuditFilter } from "../api/generated";
import { OUTCOMES } from "./outcomes";

export type FilterName = "q" | "kind" | "agent" | "tool" | "person" | "outcome" | "from" | "to";

export const HISTORY: FilterName[] = ["q", "outcome", "agent", "tool", "person", "from", "to"];

/** The filters that are set, by their names in the address. */
export type Chosen = Partial<Record<FilterName, string>>;

export type Filtering = ReturnType<typeof useFiltering>;

// Date reads 31 February as a day in March.
const isDay = (value: string) =>
  /^[0-8]\d{3}-\d\d-\d\d$/.test(value) && new Date(value).toJSON()?.startsWith(value);

/** The filters that take only some values. With any other, a filter is neither applied nor shown as set. */
const TAKES: Partial<Record<FilterName, (value: string) => boolean>> = {
  kind: (value) => ["approval", "question"].includes(value),
  outcome: (value) => value.toUpperCase() in OUTCOMES,
  from: isDay,
  to: isDay,
};

/** Filters live in the address, so a reload, Back and a copied link all keep them. */
export function useFiltering(names: FilterName[]) {
  const [parameters, setParameters] = useSearchParams();
  const chosen: Chosen = {};
  for (const name of names) {
    const [value, takes] = [parameters.get(name)?.trim(), TAKES[name]];
    if (value && !takes) chosen[name] = value;
    else if (value && takes?.(value.toLowerCase())) chosen[name] = value.toLowerCase();
  }

  /** An empty value drops its filter. With `replace`, Back skips what the address was. */
  function choose(values: Record<string, string>, options?: { replace: boolean }) {
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(values))
      if (value) next.set(name, value);
      else next.delete(name);
    setParameters(next, options);
  }
  return { chosen, choose, filtered: Object.keys(chosen).length > 0 };
}

/** As lists and exports take them. Days are the reader's own, and the last one counts whole. */
export function toApi({ q, agent, tool, person, outcome, from, to }: Chosen) {
  const all = {
    search: q,
    agentId: agent,
    tool,
    personId: person,
    outcome: outcome?.toUpperCase(),
    since: from && startOf(from, 0),
    until: to && startOf(to, 1),
  } satisfies Record<keyof AuditFilter, string | undefined>;
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value)) as Record<string, string>;
}

function startOf(day: string, daysLater: number): string {
  const start = new Date(`${day}T00:00`);
  start.setDate(start.getDate() + daysLater);
  // A year that is still being typed can be earlier than the hub can read.
  return new Date(Math.max(start.getTime(), 0)).toISOString();
}
