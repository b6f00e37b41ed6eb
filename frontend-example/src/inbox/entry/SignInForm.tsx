import { sessionChanged } from "../api/hub";
import { EntrySignInDocument } from "../api/generated";
import { useAction } from "../api/requests";
import { submitted } from "../ui/forms";
import { Refusal } from "../ui/states";
import { EmailField } from "./EmailField";

export function SignInForm() {
  const signIn = useAction(EntrySignInDocument);
  const submit = submitted(async (field) => {
    if (await signIn.run({ email: field("email"), password: field("password") })) sessionChanged();
  });

  return (
    <form className="stack" onSubmit={submit}>
      <EmailField />
      <label>
        Password
        <input name="password" type="password" autoComplete="current-password" required />
      </label>
      <Refusal error={signIn.error} />
      <button className="primary" disabled={signIn.busy}>
        Sign in
      </button>
    </form>
  );
}
