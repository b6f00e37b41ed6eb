import {
  Archive,
  Check,
  CircleAlert,
  CircleCheck,
  CircleSlash,
  Clock,
  Play,
  Reply,
  Undo2,
  X,
  type LucideIcon,
} from "lucide-react";
import { useState, type ReactNode } from "react";
import { ItemRevokeDocument, type ItemDetailFragment } from "../api/generated";
import { useAction } from "../api/requests";
import { may, useViewer } from "../api/viewer";
import { Plain } from "../ui/Plain";
import { Refusal } from "../ui/states";
import { Moment } from "../ui/Time";
import { ReasonDialog } from "./ReasonDialog";
import { RuleName } from "./RuleName";

const OUTCOMES = {
  APPROVED: { icon: Check, tone: "good", words: "Approved" },
  DENIED: { icon: X, tone: "danger", words: "Denied" },
  REPLIED: { icon: Reply, tone: "accent", words: "Answered" },
  DISMISSED: { icon: Archive, tone: "", words: "Dismissed" },
  EXPIRED: { icon: Clock, tone: "warn", words: "Expired with no answer" },
};

/** Whether its agent stopped waiting, who settled an item, whether it ran, and how that went. */
export function Aftermath({ item }: { item: ItemDetailFragment }) {
  const viewer = useViewer();
  const revocation = useAction(ItemRevokeDocument, { what: "revocation", itemId: item.id });
  const [revoking, setRevoking] = useState(false);
  const { answer, redeemedAt, revokedAt, abandonedAt, result } = item;
  // An approval that its agent gives up is revoked in the agent's name.
  const givenUp = abandonedAt && revokedAt;
  const abandonment = abandonedAt && (
    <Step icon={CircleSlash} tone="warn" at={abandonedAt}>
      The agent stopped waiting
      {givenUp ? " and gave the approval up, so it did not run" : ", so it will not act on an answer"}
    </Step>
  );
  if (!answer) return abandonment && <Steps>{abandonment}</Steps>;

  const { icon, tone, words } = OUTCOMES[answer.outcome];
  const unspent = answer.outcome === "APPROVED" && !redeemedAt && !revokedAt;
  return (
    <>
      <Steps>
        {!givenUp && abandonment}
        <Step icon={icon} tone={revokedAt ? "" : tone} at={answer.at} text={answer.text}>
          {answer.edited ? "Edited and approved" : words}
          {answer.outcome !== "EXPIRED" && (
            <>
              {" "}
              by <Answerer item={item} answer={answer} />
            </>
          )}
          {answer.option !== null && (
            <>
              : <Plain exact>{answer.option}</Plain>
            </>
          )}
        </Step>
        {unspent && (
          <Step icon={Clock}>
            <span className="grow">Not run yet</span>
            {may(viewer, "APPROVALS_ANSWER", item.workspace.slug) && (
              <button type="button" onClick={() => setRevoking(true)}>
                <Undo2 /> Revoke
              </button>
            )}
          </Step>
        )}
        {givenUp && abandonment}
        {revokedAt && !givenUp && (
          <Step icon={Undo2} tone="warn" at={revokedAt} text={item.revokeText}>
            Revoked by <Plain>{item.revokedBy?.name ?? "the hub"}</Plain> before it ran
          </Step>
        )}
        {redeemedAt && (
          <Step icon={Play} at={redeemedAt}>
            The agent began to run it{!result && ", and has not said how it went"}
          </Step>
        )}
        {result && (
          <Step
            icon={result.succeeded ? CircleCheck : CircleAlert}
            tone={result.succeeded ? "good" : "danger"}
            at={result.at}
            text={result.text}
          >
            The agent says that it {result.succeeded ? "succeeded" : "failed"}
          </Step>
        )}
      </Steps>
      {revoking && redeemedAt && !revocation.error && (
        <p className="note danger" role="alert">
          It is too late to revoke: the agent has spent the approval.
        </p>
      )}
      {!unspent && <Refusal error={revocation.error} />}
      {revoking && unspent && (
        <ReasonDialog
          title="Revoke this approval?"
          verb="Revoke"
          action={revocation}
          onConfirm={(text) => revocation.run({ id: item.id, text })}
          onClose={() => setRevoking(false)}
        >
          The agent will not be able to run it without asking again. A standing approval that was given with
          it ends too.
        </ReasonDialog>
      )}
    </>
  );
}

function Answerer({
  item,
  answer,
}: {
  item: ItemDetailFragment;
  answer: NonNullable<ItemDetailFragment["answer"]>;
}) {
  const own = answer.by.id === useViewer().id;
  const name = <Plain>{answer.by.name}</Plain>;
  if (!answer.automatic) return own ? "you" : name;
  if (answer.by.kind === "HUB" && item.rule) return <RuleName rule={item.rule} slug={item.workspace.slug} />;
  return own ? "your standing approval" : <>a standing approval from {name}</>;
}

function Steps({ children }: { children: ReactNode }) {
  return (
    <ol className="item-steps" aria-label="What happened">
      {children}
    </ol>
  );
}

function Step(props: {
  icon: LucideIcon;
  tone?: string;
  at?: string;
  text?: string | null;
  children: ReactNode;
}) {
  return (
    <li className={`note ${props.tone ?? ""}`}>
      <props.icon />
      <p className={props.at ? undefined : "row"}>{props.children}</p>
      {props.at && <Moment at={props.at} />}
      {props.text && (
        <blockquote>
          <Plain>{props.text}</Plain>
        </blockquote>
      )}
    </li>
  );
}
