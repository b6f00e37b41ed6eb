import type { ComponentType } from "react";
import { Agents } from "./Agents";
import { General } from "./General";
import { Members } from "./Members";
import type { Place } from "./place";
import { Roles } from "./Roles";

type Tab = {
  path: string;
  label: string;
  Panel: ComponentType<Place>;
  /** Ends the sentence "Only its managers can …", for those who are not. */
  reserved: string;
  /** Whether the panel has nothing to show them. */
  managersOnly?: boolean;
};

/** The first is the one that opens by default. */
export const TABS: Tab[] = [
  {
    path: "agents",
    label: "Agents",
    Panel: Agents,
    reserved: "connect agents, rotate their tokens or revoke them",
  },
  {
    path: "members",
    label: "Members",
    Panel: Members,
    reserved: "see its members or invite people",
    managersOnly: true,
  },
  { path: "roles", label: "Roles", Panel: Roles, reserved: "change its roles" },
  { path: "general", label: "General", Panel: General, reserved: "rename it" },
];
