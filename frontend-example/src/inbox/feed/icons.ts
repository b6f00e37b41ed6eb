import {
  Archive,
  ArchiveRestore,
  BellRing,
  Bot,
  CirclePause,
  CircleSlash,
  Gauge,
  Inbox,
  KeyRound,
  Megaphone,
  MessageSquare,
  Repeat,
  RepeatOff,
  Scale,
  Settings,
  User,
  UserX,
  Vote,
  Webhook,
  Workflow,
  type LucideIcon,
} from "lucide-react";

/** By kind of event, or else by the part of it before the dot. */
const ICONS: Record<string, LucideIcon> = {
  agent: Bot,
  cap: Gauge,
  hold: CirclePause,
  hub: ArchiveRestore,
  item: Inbox,
  "item.abandoned": CircleSlash,
  "item.commented": MessageSquare,
  "item.escalated": BellRing,
  "item.voted": Vote,
  limit: Gauge,
  notice: Megaphone,
  person: User,
  "person.disabled": UserX,
  policy: Scale,
  standing: Repeat,
  "standing.ended": RepeatOff,
  token: KeyRound,
  turn: Workflow,
  webhook: Webhook,
  "workspace.archived": Archive,
  "workspace.restored": ArchiveRestore,
};

export function iconOf(kind: string): LucideIcon {
  return ICONS[kind] ?? ICONS[kind.split(".")[0]!] ?? Settings;
}
