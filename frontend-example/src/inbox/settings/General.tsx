import { SettingsRenameWorkspaceDocument } from "../api/generated";
import { useViewer } from "../api/viewer";
import { Copy } from "../ui/Copy";
import { NameForm } from "../ui/NameForm";
import { Section } from "../ui/parts";
import { Archive } from "./Archive";
import { WorkspaceCap } from "./caps";
import type { Place } from "./place";

export function General({ workspace, manages }: Place) {
  const { slug, name, isPlatform } = workspace;
  const { isOperator } = useViewer();
  return (
    <>
      {manages && (
        <NameForm
          label="Workspace name"
          name={name}
          mutation={SettingsRenameWorkspaceDocument}
          variables={(typed) => ({ slug, name: typed })}
        />
      )}
      <Section
        title="Address"
        hint="The slug by which links and the API name this workspace. It never changes."
      >
        <Copy label="address">{slug}</Copy>
      </Section>
      {isOperator && <WorkspaceCap workspace={workspace} />}
      {isOperator && !isPlatform && <Archive workspace={workspace} />}
    </>
  );
}
