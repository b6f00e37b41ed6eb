import type { ReactNode } from "react";
import type { SettingsAuditItemFragment } from "../api/generated";
import { readJson } from "../item/json";
import { JsonTree } from "../item/JsonTree";
import { namesOf } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Time } from "../ui/Time";
import { accountOf, type People } from "./accounts";

type Props = { item: SettingsAuditItemFragment };

export function ItemTags({ item }: Props) {
  const run = runOf(item);
  return (
    <>
      {item.answer?.edited && <span className="tag warn">Edited</span>}
      {item.answer?.automatic && <span className="tag">Automatic</span>}
      {item.abandonedAt && !run && <span className="tag">Abandoned</span>}
      {run && <span className={`tag ${run.tone}`}>{run.words}</span>}
    </>
  );
}

/** Who asked, what was shown, who answered, what they changed and whether it ran. */
export function AuditItem(props: Props & { people: People; asked: string | null; approved?: string | null }) {
  const { item, people, asked, approved } = props;
  const { answer, approvedBy, approvalsRequired, tool, rule } = item;
  const votes = `${namesOf(approvedBy) || "Nobody"} (${approvedBy.length} of ${approvalsRequired})`;
  const accounts = (...actors: ({ id: string } | null | undefined)[]) =>
    text(actors.flatMap((actor) => accountOf(actor, people) ?? []).join(", "));
  const facts: Record<string, ReactNode> = {
    Title: text(item.title),
    "Asked by": text(item.raisedBy.name),
    "On behalf of": text(item.requestedBy?.name),
    "Addressed to": text(namesOf(item.targets)),
    Body: text(item.body),
    Options: text(item.options.join("\n")),
    Tool: tool && <Plain exact>{tool}</Plain>,
    Arguments: json(asked),
    Rule: rule && text(`${rule.name} (policy version ${rule.policyVersion})`),
    Abandoned: item.abandonedAt && (
      <>
        The agent stopped waiting <Time at={item.abandonedAt} />
      </>
    ),
    Outcome: answer?.outcome.toLowerCase() ?? "still open",
    "Answered by": text(answer?.by.name),
    Automatic: answer?.automatic && (answer.by.kind === "HUB" ? "By the rule" : "By their standing approval"),
    "Their account": accounts(answer?.by),
    Approvals: approvalsRequired > 1 && text(votes),
    "Approvers’ accounts": approvalsRequired > 1 && accounts(...approvedBy),
    "Edited to": answer?.edited && json(approved),
    Choice: text(answer?.option),
    Form: json(answer?.dataText),
    "Their words": text(answer?.text),
    "Revoked by": text(item.revokedBy?.name),
    "Revoker’s account": accounts(item.revokedBy),
    "Revoked because": text(item.revokeText),
    Run: runOf(item)?.words,
    "Agent’s report": text(item.result?.text),
  };
  return (
    <dl className="settings-facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt className="muted">{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function runOf({ answer, abandonedAt, revokedAt, redeemedAt, result }: Props["item"]) {
  if (answer?.outcome !== "APPROVED") return undefined;
  if (abandonedAt) return { words: "Given up before it ran", tone: "warn" };
  if (revokedAt) return { words: "Revoked before it ran", tone: "warn" };
  if (!redeemedAt) return { words: "Not run", tone: "" };
  if (!result) return { words: "Ran, with no report", tone: "accent" };
  return result.succeeded
    ? { words: "Ran and succeeded", tone: "good" }
    : { words: "Ran and failed", tone: "danger" };
}

function text(value?: string | null) {
  return (
    value && (
      <p>
        <Plain>{value}</Plain>
      </p>
    )
  );
}

function json(value?: string | null) {
  return value && <JsonTree json={readJson(value)} />;
}
