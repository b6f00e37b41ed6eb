import { useState } from "react";
import { QueueDismissAllDocument } from "../api/generated";
import { useAction } from "../api/requests";
import { ActionDialog } from "../holds/ActionDialog";
import { useTakeHold } from "../holds/useTakeHold";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import type { Flood } from "./floods";

const USUAL_REASON = "Too many requests";

export function StopFlood({ flood: { agent, workspace }, onClose }: { flood: Flood; onClose: () => void }) {
  const hold = useTakeHold();
  const dismiss = useAction(QueueDismissAllDocument);
  const [typed, setTyped] = useState("");
  const [stopped, setStopped] = useState(false);
  const given = { agentId: agent.id, reason: typed.trim() || USUAL_REASON };
  const busy = hold.busy || dismiss.busy;

  async function pause() {
    if (await hold.run({ ...given, scope: "AGENT", strength: "SUSPENDED" })) onClose();
  }

  // The stop comes first, or the agent would ask again as soon as its items are dismissed.
  async function stop() {
    if (!stopped && !(await hold.run({ ...given, scope: "AGENT", strength: "STOPPED" }))) return;
    setStopped(true);
    if (await dismiss.run(given)) onClose();
  }

  return (
    <ActionDialog title="Stop this agent?" busy={busy} onClose={onClose}>
      {() => (
        <div className="stack">
          <p>
            Stopping tells{" "}
            <strong>
              <Plain>{agent.name}</Plain>
            </strong>{" "}
            in <Plain>{workspace.name}</Plain> to end its work, and dismisses all its open items, even those
            that this list does not show. They cannot be reopened.
          </p>
          <p className="muted">
            Pausing loses no work and keeps the items. Either lasts until it is released under Holds.
          </p>
          <label>
            Reason
            <input
              data-autofocus
              value={typed}
              placeholder={USUAL_REASON}
              onChange={({ target }) => setTyped(target.value)}
            />
          </label>
          {dismiss.error && (
            <p className="note warn">The agent is stopped, but its items may still be open.</p>
          )}
          <Refusal error={hold.error ?? dismiss.error} />
          {/* On a phone, a double tap on the list's button lands on the right, so the safe button goes there. */}
          <div className="row end">
            <button type="button" className="danger" disabled={busy} onClick={stop}>
              Stop and dismiss all
            </button>
            <button type="button" className="primary" disabled={busy || stopped} onClick={pause}>
              Pause instead
            </button>
          </div>
        </div>
      )}
    </ActionDialog>
  );
}
