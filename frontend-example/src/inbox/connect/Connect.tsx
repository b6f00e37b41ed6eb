import { useState } from "react";
import { ConnectCreateAgentDocument, type ConnectCreateAgentMutation } from "../api/generated";
import { useAction } from "../api/requests";
import { Copy } from "../ui/Copy";
import { submitted } from "../ui/forms";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { Examples } from "./Examples";
import { Trial } from "./Trial";

export default function Connect({ workspace }: { workspace: string }) {
  // The key keeps one workspace's token from showing under another's name.
  return <Panel key={workspace} workspace={workspace} />;
}

function Panel({ workspace }: { workspace: string }) {
  const create = useAction(ConnectCreateAgentDocument);
  const [made, setMade] = useState<ConnectCreateAgentMutation["createAgent"]>();
  const submit = submitted(async (field) => {
    setMade((await create.run({ workspace, name: field("name") }))?.createAgent);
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
            <button className="primary" disabled={create.busy}>
              Create agent
            </button>
          </div>
          <Refusal error={create.error} />
        </form>
      )}
    </section>
  );
}
