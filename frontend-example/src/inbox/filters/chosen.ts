import { useSearchParams } from "wouter";

const NAMES = ["q", "kind", "agent", "tool", "person", "outcome", "from", "to"] as const;

export type FilterName = (typeof NAMES)[number];

/** The filters that are set, as the address has them. */
export type Chosen = Partial<Record<FilterName, string>>;

export type Filtering = ReturnType<typeof useFiltering>;

/** Filters live in the address, so a reload, Back and a copied link all keep them. */
export function useFiltering() {
  const [parameters, setParameters] = useSearchParams();
  const given = NAMES.map((name) => [name, parameters.get(name)?.trim()]);
  const chosen: Chosen = Object.fromEntries(given.filter(([, value]) => value));

  /** An empty value drops its filter. With `replace`, Back skips what the address was. */
  function choose(values: Record<string, string>, options?: { replace: boolean }) {
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(values))
      if (value) next.set(name, value);
      else next.delete(name);
    setParameters(next, options);
  }
  const clear = () => choose(Object.fromEntries(NAMES.map((name) => [name, ""])));
  return { chosen, choose, clear, filtered: Object.keys(chosen).length > 0 };
}
