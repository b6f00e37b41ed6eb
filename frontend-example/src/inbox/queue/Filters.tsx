import { useEffect, useEffectEvent, useRef, useState, type KeyboardEvent } from "react";
import { useKey } from "../ui/keys";
import type { Item } from "./items";

const TYPING_MS = 200;

export type Chosen = { kind: Item["kind"] | null; agentId: string | null; search: string | null };

export const NO_FILTERS: Chosen = { kind: null, agentId: null, search: null };

export function isFiltered(filters: Chosen): boolean {
  return Object.values(filters).some(Boolean);
}

export function Filters(props: { filters: Chosen; onChange: (filters: Chosen) => void; items?: Item[] }) {
  const { filters, onChange } = props;
  const agents = useAgentsSeen(props.items);
  return (
    <search className="queue-filters">
      <Search onSearch={(search) => onChange({ ...filters, search })} />
      <select
        aria-label="Kind"
        value={filters.kind ?? ""}
        onChange={({ target }) => onChange({ ...filters, kind: (target.value || null) as Chosen["kind"] })}
      >
        <option value="">Any kind</option>
        <option value="APPROVAL">Approvals</option>
        <option value="QUESTION">Questions</option>
      </select>
      <select
        aria-label="Agent"
        value={filters.agentId ?? ""}
        onChange={({ target }) => onChange({ ...filters, agentId: target.value || null })}
      >
        <option value="">Any agent</option>
        {agents.map(([id, label]) => (
          <option key={id} value={id}>
            {label}
          </option>
        ))}
      </select>
    </search>
  );
}

function Search({ onSearch }: { onSearch: (words: string | null) => void }) {
  const field = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  const search = useEffectEvent(onSearch);
  useKey("/", () => field.current?.focus());
  useEffect(() => {
    const pause = setTimeout(() => search(text.trim() || null), TYPING_MS);
    return () => clearTimeout(pause);
  }, [text]);

  /** Enter keeps the search and Esc drops it. Both hand the keyboard back to the list. */
  function leave({ key, nativeEvent }: KeyboardEvent) {
    if (nativeEvent.isComposing) return;
    if (key === "Escape") setText("");
    if (key === "Escape" || key === "Enter") field.current?.blur();
  }

  return (
    <input
      ref={field}
      type="search"
      aria-label="Search"
      placeholder="Search"
      value={text}
      onChange={({ target }) => setText(target.value)}
      onKeyDown={leave}
    />
  );
}

/** Every agent that the list has shown, so that choosing one does not take the others off the menu. */
function useAgentsSeen(items: Item[] = []) {
  const [seen, setSeen] = useState(new Map<string, string>());
  const fresh = items.filter((item) => !seen.has(item.raisedBy.id));
  if (fresh.length) setSeen(new Map([...seen, ...fresh.map(agentOf)]));
  return [...seen].toSorted(([, one], [, other]) => one.localeCompare(other));
}

function agentOf({ raisedBy, workspace }: Item) {
  return [raisedBy.id, `${raisedBy.name} (${workspace.slug})`] as const;
}
