import { useState } from "react";
import { ConnectCreateAgentDocument, type ConnectCreateAgentMutation } from "../api/generated";
import { useAction } from "../api/requests";
import { Copy } from "../ui/Copy";
import { submitted } from "../ui/forms";
import { Choice } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { useUnansweredDefault } from "./defaultRole";
import { Examples } from "./Examples";
import { NobodyAnswers } from "./NobodyAnswers";
import { Trial } from "./Trial";

export default function Connect({ workspace }: { workspace: string }) {
  // The key keeps one workspace's token from showing under another's name.
  return <Panel key={workspace} workspace={workspace} />;
}

function Panel({ workspace }: { workspace: string }) {
  const create = useAction(ConnectCreateAgentDocument);
  const [made, setMade] = useState<ConnectCreateAgentMutation["createAgent"]>();
  const unanswered = useUnansweredDefault(workspace);
  const submit = submitted(async (field) => {
    const created = await create.run({ workspace, name: field("name") });
    if (created && field("join")) await unanswered?.join();
    setMade(created?.createAgent);
  });

  return (
    <section className="card stack" aria-label="Connect an agent">
      <h2>Connect an agent</h2>
      {made ? (
        <>
          <p className="note warn" role="alert">
            Copy the token of <Plain>{made.agent.name}</Plain> now. It is shown only this once.
          </p>
          <Copy label="token">{made.token}</Copy>
          <Trial workspace={workspace} token={made.token} />
          {unanswered && <NobodyAnswers workspace={workspace} role={unanswered} />}
          <Examples token={made.token} />
          <div className="row end">
            <button type="button" onClick={() => setMade(undefined)}>
              Done
            </button>
          </div>
        </>
      ) : (
        <form className="stack" onSubmit={submit}>
          <p className="muted">Name it, and get its token with code that is ready to run.</p>
          <div className="row">
            <input
              className="grow"
              name="name"
              aria-label="Agent's name"
              placeholder="refund-bot"
              autoComplete="off"
              required
            />
            <button className="primary" disabled={create.busy || unanswered?.busy}>
              Create agent
            </button>
          </div>
          {unanswered?.joiningHelps && (
            <Choice name="join" value="yes" label={`Give me the role ${unanswered.name}`} on>
              Agents ask that role unless they name another, and nobody in it can answer yet.
            </Choice>
          )}
          <Refusal error={create.error} />
        </form>
      )}
    </section>
  );
}
