import type { ComponentProps } from "react";
import { HoldsAgentsDocument } from "../api/generated";
import type { Viewer } from "../api/viewer";
import { Refusal } from "../ui/states";
import { usePages } from "../api/pages";

type Workspaces = Viewer["workspaces"];

/** A team's workspace if there is one, since the operators' own seldom has agents. */
export function likeliest(workspaces: Workspaces): string {
  return (workspaces.find(({ isPlatform }) => !isPlatform) ?? workspaces[0])?.slug ?? "";
}

export function WorkspacePicker(props: { among: Workspaces; slug: string; onPick: (slug: string) => void }) {
  return (
    <label className="grow">
      Workspace
      <select required value={props.slug} onChange={(event) => props.onPick(event.target.value)}>
        {!props.among.some(({ slug }) => slug === props.slug) && <option value="">Choose a workspace</option>}
        {props.among.map((workspace) => (
          <option key={workspace.slug} value={workspace.slug}>
            {labelOf(workspace, props.among)}
          </option>
        ))}
      </select>
    </label>
  );
}

function labelOf({ slug, name, isPlatform }: Workspaces[number], among: Workspaces): string {
  if (isPlatform) return `${name} (operators only)`;
  return among.some((other) => other.name === name && other.slug !== slug) ? `${name} (${slug})` : name;
}

/** An agent that is chosen from the start can be used before the list has come, under `chosenName`. */
export function AgentPicker({
  slug,
  chosenName = "The agent on screen",
  ...select
}: { slug: string; chosenName?: string } & ComponentProps<"select">) {
  const { data, error } = usePages(HoldsAgentsDocument, { slug }, (got) => got.workspace.agents, {
    whole: true,
  });
  return (
    <div className="stack grow">
      <label>
        Agent
        <select required {...select}>
          <option value="">{data?.nodes.length === 0 ? "No agents here yet" : "Choose an agent"}</option>
          {!data && select.value && <option value={select.value}>{chosenName}</option>}
          {data?.nodes.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <Refusal error={error} />
    </div>
  );
}
