import { useState } from "react";
import type { Operation } from "holdhub-client";
import { sessionChanged } from "../api/hub";
import { useAction } from "../api/requests";
import { submitted } from "./forms";
import { Refusal } from "./states";

/** Renames something. Until someone types, the field follows the name that the hub has. */
export function NameForm<Data, Variables>(props: {
  label: string;
  name: string;
  mutation: Operation<Data, Variables>;
  variables: (name: string) => NoInfer<Variables>;
}) {
  const { run, busy, error } = useAction(props.mutation);
  const [saved, setSaved] = useState(false);
  const save = submitted(async (field) => {
    setSaved(Boolean(await run(props.variables(field("name")))));
    sessionChanged();
  });

  return (
    <form className="card stack" onSubmit={save}>
      <label>
        {props.label}
        <input name="name" defaultValue={props.name} required onChange={() => setSaved(false)} />
      </label>
      <Refusal error={error} />
      <div className="row">
        <button disabled={busy}>Save name</button>
        <output className="muted">{saved && "Saved."}</output>
      </div>
    </form>
  );
}
