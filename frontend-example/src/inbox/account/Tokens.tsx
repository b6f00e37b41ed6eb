import {
  AccountCreateTokenDocument,
  AccountRevokeTokenDocument,
  AccountTokensDocument,
} from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { Action } from "../ui/Action";
import { Entry, Name, Section } from "../ui/parts";
import { Loaded } from "../ui/states";
import { Time } from "../ui/Time";

const DAY_SECONDS = 86_400;

export function Tokens() {
  const read = useLiveQuery(AccountTokensDocument, {});
  return (
    <Section
      title="Personal tokens"
      hint="For your own scripts. A token can approve as you, so never give one to an agent."
      action={<MakeToken />}
    >
      <Loaded read={read}>
        {({ viewer: { tokens } }) =>
          tokens.length > 0 && (
            <ul className="rows">
              {tokens.map(({ id, label, createdAt, expiresAt }) => (
                <Entry
                  key={id}
                  name={label}
                  detail={
                    <>
                      Made <Time at={createdAt} /> ·{" "}
                      {expiresAt ? (
                        <>
                          expires <Time at={expiresAt} />
                        </>
                      ) : (
                        "never expires"
                      )}
                    </>
                  }
                >
                  <Action
                    title="Revoke token"
                    label="Revoke"
                    about={label}
                    danger
                    mutation={AccountRevokeTokenDocument}
                    variables={() => ({ id })}
                  >
                    <p>
                      Whatever uses <Name>{label}</Name> loses its access at once.
                    </p>
                  </Action>
                </Entry>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Section>
  );
}

function MakeToken() {
  return (
    <Action
      title="Make token"
      className=""
      mutation={AccountCreateTokenDocument}
      variables={(field) => ({ label: field("label"), seconds: Number(field("days")) * DAY_SECONDS || null })}
      secret={{
        name: "token",
        advice: "Keep it as you would a password.",
        from: (data) => data.createToken?.token,
      }}
    >
      <label>
        What it is for
        <input name="label" required data-autofocus />
      </label>
      <label>
        Expires
        <select name="days" defaultValue={30}>
          <option value={1}>In a day</option>
          <option value={30}>In 30 days</option>
          <option value={365}>In a year</option>
          <option value="">Never</option>
        </select>
      </label>
    </Action>
  );
}
