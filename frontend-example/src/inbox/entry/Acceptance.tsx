import { useState } from "react";
import { HUB_URL, sessionChanged } from "../api/hub";
import { EntryAcceptDocument, EntrySignOutDocument } from "../api/generated";
import { useAction } from "../api/requests";
import type { Viewer } from "../api/viewer";
import { submitted } from "../ui/forms";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { EmailField } from "./EmailField";
import { SignInForm } from "./SignInForm";

/** The ways to accept an invitation: as whoever is signed in, after signing in, or with a new account. */
export function Acceptance({ code, viewer }: { code: string; viewer: Viewer | null }) {
  const [hasAccount, setHasAccount] = useState(false);

  if (viewer) return <AsViewer code={code} viewer={viewer} />;
  return (
    <>
      {hasAccount ? <SignInForm /> : <AsNewcomer code={code} />}
      <button type="button" className="quiet" onClick={() => setHasAccount(!hasAccount)}>
        {hasAccount ? "I need an account" : "I already have an account"}
      </button>
    </>
  );
}

function AsViewer({ code, viewer }: { code: string; viewer: Viewer }) {
  const accept = useAction(EntryAcceptDocument);
  const signOut = useAction(EntrySignOutDocument);
  return (
    <>
      <p>
        You are signed in as <Plain>{viewer.email ?? viewer.name}</Plain>.
      </p>
      <Refusal error={accept.error ?? signOut.error} />
      <button
        type="button"
        className="primary"
        disabled={accept.busy}
        onClick={async () => (await accept.run({ code })) && enter()}
      >
        Accept invitation
      </button>
      <button
        type="button"
        className="quiet"
        onClick={async () => (await signOut.run({})) && sessionChanged()}
      >
        Use another account
      </button>
    </>
  );
}

function AsNewcomer({ code }: { code: string }) {
  const accept = useAction(EntryAcceptDocument);
  const submit = submitted(async (field) => {
    const account = { name: field("name"), email: field("email"), password: field("password") };
    if (await accept.run({ code, ...account })) enter();
  });

  return (
    <form className="stack" onSubmit={submit}>
      <label>
        Name
        <input name="name" autoComplete="name" />
      </label>
      <EmailField />
      <label>
        Password
        <input name="password" type="password" autoComplete="new-password" required />
        <small>At least 8 characters</small>
      </label>
      <Refusal error={accept.error} />
      <button className="primary" disabled={accept.busy}>
        Create account
      </button>
    </form>
  );
}

/** Reloads the inbox with the new roles, and leaves no code for the Back button to find. */
function enter() {
  location.replace(HUB_URL);
}
