import { useState, type ReactNode } from "react";
import type { Operation } from "holdhub-client";
import { sessionChanged } from "../api/hub";
import { useAction } from "../api/requests";
import { Copy } from "./Copy";
import { Dialog } from "./Dialog";
import { submitted } from "./forms";
import { Refusal } from "./states";

type Props<Data, Variables> = {
  /** The dialog's heading. */
  title: string;
  /** What the confirming button says, if not the title. */
  verb?: string;
  /** What the opening button shows, if not the title. */
  label?: ReactNode;
  /** Tells a row's button from its neighbours', for screen readers. */
  about?: string;
  className?: string;
  danger?: boolean;
  mutation: Operation<Data, Variables>;
  variables: (field: (name: string) => string, form: HTMLFormElement) => NoInfer<Variables>;
  /** Something in the result that the hub gives only once. */
  secret?: { name: string; advice: string; from: (data: Data) => string | undefined };
  onDone?: (data: Data) => void;
  children: ReactNode;
};

/** A button for a change that first needs some details or a confirmation, which `children` ask for. */
export function Action<Data, Variables>(props: Props<Data, Variables>) {
  const { title, label = title, about, className, danger, secret, onDone } = props;
  const [asking, setAsking] = useState(false);
  const [revealed, setRevealed] = useState<string>();
  const hide = () => setRevealed(undefined);

  function finish(data: Data) {
    setAsking(false);
    setRevealed(secret?.from(data));
    sessionChanged(); // The change may have been to the viewer's own roles or workspaces.
    onDone?.(data);
  }

  return (
    <>
      <button
        type="button"
        className={className ?? (danger ? "quiet danger" : "quiet")}
        aria-label={about && `${title}: ${about}`}
        onClick={() => setAsking(true)}
      >
        {label}
      </button>
      {asking && <Question {...props} onDone={finish} onClose={() => setAsking(false)} />}
      {secret && revealed && (
        <Dialog title={`Copy the ${secret.name}`} onClose={hide}>
          <div className="stack">
            <p>It is shown only this once. {secret.advice}</p>
            <Copy label={secret.name}>{revealed}</Copy>
            <div className="row end">
              <button type="button" className="primary" onClick={hide}>
                Done
              </button>
            </div>
          </div>
        </Dialog>
      )}
    </>
  );
}

function Question<Data, Variables>(props: Props<Data, Variables> & { onClose: () => void }) {
  const { title, verb = title, danger, mutation, variables, onDone, onClose, children } = props;
  const { run, busy, error } = useAction(mutation);
  const submit = submitted(async (field, form) => {
    const data = await run(variables(field, form));
    if (data) onDone?.(data);
  });

  return (
    <Dialog title={title} onClose={onClose}>
      <form className="stack" onSubmit={submit}>
        {children}
        <Refusal error={error} />
        <div className="row end">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button className={danger ? "danger" : "primary"} disabled={busy}>
            {verb}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
