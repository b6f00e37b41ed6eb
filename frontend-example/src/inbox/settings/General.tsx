import { SettingsRenameWorkspaceDocument } from "../api/generated";
import { Copy } from "../ui/Copy";
import { NameForm } from "../ui/NameForm";
import { Section } from "../ui/parts";
import type { Place } from "./place";

export function General({ workspace: { slug, name }, manages }: Place) {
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
    </>
  );
}
