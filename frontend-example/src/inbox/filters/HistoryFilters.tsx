import { useQuery } from "@tanstack/react-query";
import { ListFilter, X } from "lucide-react";
import { useState } from "react";
import { cache } from "../api/cache";
import type { ChoicesFragment } from "../api/generated";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import type { FilterName, Filtering } from "./chosen";
import "./filters.css";
import { labelOf, Menu, type MenuProps, type Option } from "./Menu";
import { OUTCOMES } from "./outcomes";
import { Search } from "./Search";

const DAYS = { from: "From", to: "To" } as const;
const DAY = new Intl.DateTimeFormat([], { dateStyle: "medium", timeZone: "UTC" });

/** The agents, tools and people that a history has. They are read again whenever the menus are opened. */
export function useChoices(queryKey: unknown[], read: () => Promise<{ choices: ChoicesFragment }>) {
  return useQuery({ queryKey: ["choices", ...queryKey], queryFn: read }, cache);
}

type Props = { filtering: Filtering; choices: ReturnType<typeof useChoices>; extra?: MenuProps };

/** A search, and menus that fold away. While they are folded, each filter that is set shows as a button. */
export function HistoryFilters({ filtering, choices, extra }: Props) {
  const [open, setOpen] = useState(false);
  const { chosen, choose } = filtering;
  const menus = [...menusOf(choices.data?.choices), ...(extra ? [extra] : [])];
  const days = Object.entries(DAYS) as [FilterName, string][];
  const set = [
    ...menus.map((menu) => [menu.name, `${menu.label}: ${labelOf(menu, chosen[menu.name] ?? "")}`] as const),
    ...days.map(([name, label]) => [name, `${label} ${DAY.format(new Date(chosen[name] ?? 0))}`] as const),
  ].filter(([name]) => chosen[name]);

  function toggle() {
    if (!open) void choices.refetch();
    setOpen(!open);
  }

  return (
    <search className="filters">
      <Search filtering={filtering} />
      <button type="button" aria-expanded={open} onClick={toggle}>
        <ListFilter /> Filters
      </button>
      {open && (
        <div className="filters-menus">
          {menus.map((menu) => (
            <Menu key={menu.name} {...menu} filtering={filtering} />
          ))}
          <div className="filters-days">
            {days.map(([name, label]) => (
              <label key={name}>
                <small>{label}</small>
                <input
                  type="date"
                  max="8999-12-31"
                  value={chosen[name] ?? ""}
                  onChange={({ target }) =>
                    choose({ [name]: target.value }, { replace: Boolean(chosen[name]) })
                  }
                />
              </label>
            ))}
          </div>
          <Refusal error={choices.error ?? undefined} />
        </div>
      )}
      {!open && set.length > 0 && (
        <div className="row filters-set">
          {set.map(([name, words]) => (
            <button
              key={name}
              type="button"
              aria-label={`Remove the filter ${words}`}
              onClick={() => choose({ [name]: "" })}
            >
              <Plain>{words}</Plain> <X />
            </button>
          ))}
        </div>
      )}
    </search>
  );
}

function menusOf(choices: ChoicesFragment | undefined): MenuProps[] {
  const outcomes = Object.entries(OUTCOMES).map(([value, [label]]): Option => [value.toLowerCase(), label]);
  const tools = choices?.tools.map((tool): Option => [tool, tool]) ?? [];
  return [
    { name: "outcome", label: "Outcome", any: "Any outcome", options: outcomes },
    { name: "agent", label: "Agent", any: "Any agent", options: optionsOf(choices?.agents) },
    { name: "tool", label: "Tool", any: "Any tool", options: tools },
    { name: "person", label: "Person", any: "Any person", options: optionsOf(choices?.people) },
  ];
}

/** Namesakes are told apart by the start of their ids. */
function optionsOf(actors: { id: string; name: string }[] = []): Option[] {
  return actors.map(({ id, name }, index) => {
    const shared = [actors[index - 1], actors[index + 1]].some((other) => other?.name === name);
    return [id, shared ? `${name} (${id.slice(0, 6)})` : name];
  });
}
