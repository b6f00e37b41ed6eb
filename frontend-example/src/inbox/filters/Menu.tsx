import type { FilterName, Filtering } from "./chosen";

export type Option = [value: string, label: string];

export type MenuProps = { name: FilterName; label: string; any: string; options: Option[] };

/** What the menu says for the filter's value. A link can hold one that the menu does not offer. */
export function labelOf({ name, options }: MenuProps, value: string): string {
  const known = options.find(([other]) => other.toLowerCase() === value.toLowerCase());
  return known?.[1] ?? (name === "agent" || name === "person" ? "As in the link" : value);
}

export function Menu({ filtering, ...menu }: MenuProps & { filtering: Filtering }) {
  const value = filtering.chosen[menu.name] ?? "";
  const offered = !value || menu.options.some(([other]) => other === value);
  return (
    <select
      aria-label={menu.label}
      value={value}
      onChange={({ target }) => filtering.choose({ [menu.name]: target.value })}
    >
      <option value="">{menu.any}</option>
      {!offered && <option value={value}>{labelOf(menu, value)}</option>}
      {menu.options.map(([option, label]) => (
        <option key={option} value={option}>
          {label}
        </option>
      ))}
    </select>
  );
}
