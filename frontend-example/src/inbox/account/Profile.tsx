import { AccountRenameDocument } from "../api/generated";
import { useViewer } from "../api/viewer";
import { NameForm } from "../ui/NameForm";
import { Section } from "../ui/parts";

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
