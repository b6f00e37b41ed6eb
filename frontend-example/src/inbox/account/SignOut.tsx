import { useLocation } from "wouter";
import { sessionChanged } from "../api/client";
import { AccountSignOutDocument } from "../api/generated";
import { useAction } from "../api/requests";
import { useViewer } from "../api/viewer";
import { Name, Section } from "../ui/parts";
import { Refusal } from "../ui/states";

export function SignOut() {
  const { email, name, hasPassword } = useViewer();
  const { run, busy, error } = useAction(AccountSignOutDocument);
  const [, navigate] = useLocation();

  async function signOut() {
    sessionStorage.clear(); // Half-typed replies are not for whoever uses this tab next.
    if (!(await run({}))) return;
    sessionChanged();
    navigate("/");
  }

  return (
    <Section
      title="This browser"
      hint={
        <>
          Signed in as <Name>{email ?? name}</Name>.
          {!hasPassword && " Set a password before you sign out, so that you can sign in again."}
        </>
      }
      action={
        <button type="button" disabled={busy} onClick={signOut}>
          Sign out
        </button>
      }
    >
      <Refusal error={error} />
    </Section>
  );
}
