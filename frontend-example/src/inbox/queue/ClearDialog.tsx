import { ReasonDialog } from "../item/ReasonDialog";
import { counted } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { useClearing, type Way } from "./clearing";
import type { Item } from "./items";
import { idsOf } from "./selection";
import { WhoCanStop } from "./WhoCanStop";

const NAMED = 3;
const WORDS = {
  deny: { verb: "Deny", done: "Denied", means: "Each agent is told no, with your reason." },
  dismiss: { verb: "Dismiss", done: "Dismissed", means: "The agents stop waiting, and nothing is approved." },
};

export type Clearing = { way: Way; items: Item[] };

type Props = Clearing & { onDone: (cleared: Item[], report: string) => void; onClose: () => void };

/** Confirms denying or dismissing the items that were chosen when it opened. */
export function ClearDialog({ way, items: chosen, onDone, onClose }: Props) {
  const clearing = useClearing(way);
  const { verb, done, means } = WORDS[way];
  const items = chosen.filter((item) => way === "dismiss" || item.kind === "APPROVAL");
  const questions = chosen.length - items.length;
  const urgent = items.filter((item) => item.priority === "URGENT").length;

  async function confirm(text: string | null) {
    const count = await clearing.run(idsOf(items), text);
    if (count === undefined) return false;
    const late = items.length - count;
    const others = late ? ` ${late} had been settled already, so look under Settled for how.` : "";
    onDone(items, `${done} ${counted(count, "item")}.${others}`);
    return true;
  }

  return (
    <ReasonDialog
      title={`${verb} ${counted(items.length, "item")}?`}
      verb={verb}
      action={clearing}
      onConfirm={confirm}
      onClose={onClose}
      details={
        <>
          <ul className="queue-chosen">
            {items.slice(0, NAMED).map(({ id, title }) => (
              <li key={id}>
                <Plain>{title}</Plain>
              </li>
            ))}
            {items.length > NAMED && <li className="muted">and {items.length - NAMED} more</li>}
          </ul>
          {urgent > 0 && <p className="note warn">This includes {counted(urgent, "urgent item")}.</p>}
          {questions > 0 && (
            <p className="note">
              This leaves out {counted(questions, "question")}. A question takes a reply or a dismissal.
            </p>
          )}
          <WhoCanStop items={items} />
        </>
      }
    >
      {means} This cannot be undone.
    </ReasonDialog>
  );
}
