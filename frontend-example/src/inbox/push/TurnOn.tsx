import { Bell } from "lucide-react";
import { useViewer } from "../api/viewer";
import { useAttempt } from "./attempt";
import { obstacle, type Obstacle } from "./browser";
import { turnOn } from "./subscription";

const ADVICE: Record<Obstacle, string> = {
  insecure: "Browsers allow notifications only over HTTPS. Open the hub at an https:// address.",
  "not installed":
    "On an iPhone or iPad, first tap Share, then Add to Home Screen. Open holdhub from there, sign in, and come back to this page.",
  unsupported: "This browser cannot get notifications. A private window often cannot.",
  blocked: "This browser blocks the hub's notifications. Allow them in its settings for this site.",
};

export function TurnOn({ pushKey }: { pushKey: string }) {
  const { id } = useViewer();
  const { attempt, busy, refusal } = useAttempt("Notifications are still off.");
  const inTheWay = obstacle();

  if (inTheWay) return <p className="note">{ADVICE[inTheWay]}</p>;
  return (
    <div className="card stack">
      <div className="row">
        <p className="entry-line-text">
          They are off on this device. Your browser may ask you to allow them.
        </p>
        <button
          type="button"
          className="primary"
          disabled={busy}
          onClick={() => attempt(() => turnOn(id, pushKey))}
        >
          <Bell /> Turn on notifications
        </button>
      </div>
      {refusal}
    </div>
  );
}
