import { SettingsAgentCapDocument, SettingsWorkspaceCapDocument } from "../api/generated";
import { Action } from "../ui/Action";
import { counted, Section } from "../ui/parts";
import type { Place } from "./place";

const LARGEST_INT = 2 ** 31 - 1;

export function capInWords(cap: number | null): string {
  if (cap === null) return "The hub’s own cap";
  return cap ? `At most ${counted(cap, "open item")}` : "No cap";
}

export function WorkspaceCap({ workspace: { slug, cap } }: Pick<Place, "workspace">) {
  const change = (
    <Action
      title="Set cap"
      className=""
      mutation={SettingsWorkspaceCapDocument}
      variables={(field) => ({ slug, cap: entered(field) })}
    >
      <CapField cap={cap} />
    </Action>
  );
  return <Section title="Cap on open items" hint={`${capInWords(cap)}.`} action={change} />;
}

export function AgentCap({ id, name, cap }: { id: string; name: string; cap: number | null }) {
  return (
    <Action
      title="Set cap"
      about={name}
      mutation={SettingsAgentCapDocument}
      variables={(field) => ({ id, cap: entered(field) })}
    >
      <CapField cap={cap} />
    </Action>
  );
}

function CapField({ cap }: { cap: number | null }) {
  return (
    <label>
      Most items open at once
      <input name="cap" type="number" min={0} max={LARGEST_INT} defaultValue={cap ?? ""} data-autofocus />
      <small>Leave it empty for the hub’s own cap, or give 0 for none.</small>
    </label>
  );
}

function entered(field: (name: string) => string): number | null {
  return field("cap") ? Number(field("cap")) : null;
}
