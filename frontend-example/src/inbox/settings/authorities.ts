import type { Authority } from "../api/generated";

export const AUTHORITIES: Record<Authority, { label: string; detail: string; onPlatform?: string }> = {
  APPROVALS_ANSWER: {
    label: "Answer items",
    detail: "Approve, deny or reply to what is addressed to any of their roles.",
  },
  AGENTS_INHIBIT: {
    label: "Pause and stop agents",
    detail: "Hold one agent or session, and dismiss all of an agent’s items.",
  },
  WORKSPACES_INHIBIT: {
    label: "Pause and stop the workspace",
    detail: "Hold all of its agents at once.",
    onPlatform: "Here, that includes holding every agent on the hub.",
  },
  WORKSPACES_MANAGE: {
    label: "Manage the workspace",
    detail: "Change its agents, members and roles, their own roles included.",
    onPlatform: "Here, that makes them operators, who can manage every workspace.",
  },
};

export function inWords(authorities: Authority[]): string {
  return authorities.map((authority) => AUTHORITIES[authority].label).join(" · ") || "Only see its items";
}
