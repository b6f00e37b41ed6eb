import { AccountRenameDocument } from "../api/generated";
import { useViewer } from "../api/viewer";
import { NameForm } from "../settings/NameForm";
import { Section } from "../settings/parts";

export function Profile() {
  const viewer = useViewer();
  return (
    <Section title="Profile" hint="Colleagues and agents see your name beside your answers.">
      <NameForm
        label="Your name"
        name={viewer.name}
        mutation={AccountRenameDocument}
        variables={(name) => ({ name })}
      />
    </Section>
  );
}
