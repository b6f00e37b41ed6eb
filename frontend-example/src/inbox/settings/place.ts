import type { SettingsFactsFragment } from "../api/generated";

/** What every tab is given: the workspace, and whether the viewer manages it. */
export type Place = { workspace: SettingsFactsFragment; manages: boolean };

export function settingsPath(slug: string, tab?: string): string {
  return `/settings/${encodeURIComponent(slug)}${tab ? `/${tab}` : ""}`;
}

/** The Policy tab, with one version's changes unfolded. */
export function versionPath(slug: string, version: number): string {
  return `${settingsPath(slug, "policy")}?version=${version}`;
}
