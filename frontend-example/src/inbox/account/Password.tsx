import { useState } from "react";
import { sessionChanged } from "../api/hub";
import { AccountChangePasswordDocument } from "../api/generated";
import { useAction } from "../api/requests";
import { useViewer } from "../api/viewer";
import { Section } from "../ui/parts";
import { submitted } from "../ui/forms";
import { Refusal } from "../ui/states";

export function Password() {
  const { email, hasPassword } = useViewer();
  const { run, busy, error } = useAction(AccountChangePasswordDocument);
  const [saved, setSaved] = useState(false);
  const save = submitted(async (field, form) => {
    setSaved(false);
    if (!(await run({ new: field("new"), current: field("current") || null }))) return;
    form.reset();
    setSaved(true);
    sessionChanged();
  });

  return (
    <Section
      title="Password"
      hint={
        hasPassword
          ? "Changing it signs out your other browsers."
          : "You have none yet. Set one to sign in with it."
      }
    >
      <form className="card stack" onSubmit={save}>
        {/* This tells a password manager which account this is. */}
        <input hidden readOnly autoComplete="username" value={email ?? ""} />
        {hasPassword && (
          <label>
            Current password
            <input name="current" type="password" autoComplete="current-password" required />
          </label>
        )}
        <label>
          New password
          <input name="new" type="password" autoComplete="new-password" required />
        </label>
        <Refusal error={error} />
        <div className="row">
          <button disabled={busy}>{hasPassword ? "Change password" : "Set password"}</button>
          <output className="muted">{saved && "Password saved."}</output>
        </div>
      </form>
    </Section>
  );
}
