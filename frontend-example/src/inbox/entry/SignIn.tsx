import { useState } from "react";
import { HUB_URL } from "../api/hub";
import { EntrySetupNeededDocument } from "../api/generated";
import { useSnapshot } from "../api/snapshots";
import { Loading } from "../ui/states";
import { Frame } from "./Frame";
import { SignInForm } from "./SignInForm";

/** Shown at any address to someone who is not signed in. */
export function SignIn() {
  const { data, error } = useSnapshot(EntrySetupNeededDocument, {});
  const [hasAccount, setHasAccount] = useState(false);

  if (!data && !error)
    return (
      <main>
        <Loading />
      </main>
    );
  if (data?.setupNeeded && !hasAccount)
    return (
      <Frame title="Set up this hub">
        <p>Open the link that the hub printed when it started. It makes you the first operator.</p>
        <pre>{HUB_URL}invite#…</pre>
        <p className="muted">
          Look in its terminal or its log. If the link is lost, restart the hub, and it prints a new one.
        </p>
        <button type="button" className="quiet" onClick={() => setHasAccount(true)}>
          I already have an account
        </button>
      </Frame>
    );
  return (
    <Frame title="Sign in">
      <SignInForm />
      <small>No account yet? Ask someone who manages your workspace for an invitation.</small>
    </Frame>
  );
}
