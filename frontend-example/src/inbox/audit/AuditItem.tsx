import type { ReactNode } from "react";
import type { AuditedItemFragment as Item } from "../api/generated";
import { Call } from "../item/Call";
import { Changes } from "../item/Changes";
import { changesBetween } from "../item/difference";
import "../item/item.css";
import { readJson } from "../item/json";
import { JsonTree } from "../item/JsonTree";
import { namesOf } from "../ui/parts";
import { Plain } from "../ui/Plain";
import { Moment } from "../ui/Time";
import { accountOf, type People } from "./accounts";

/** Who asked, all that was shown, who answered, what they changed and whether it ran. */
export function AuditItem({ item, people }: { item: Item; people: People }) {
  const { answer, approvedBy, approvalsRequired, tool, rule } = item;
  const edit = answer?.edited && answer.argumentsText;
  const votes = `${namesOf(approvedBy) || "Nobody"} (${approvedBy.length} of ${approvalsRequired})`;
  const accounts = (...actors: ({ id: string } | null | undefined)[]) =>
    text(actors.flatMap((actor) => accountOf(actor, people) ?? []).join(", "));
  const facts: Record<string, ReactNode> = {
    Title: text(item.title),
    Kind: item.kind.toLowerCase() + (item.editable ? ", editable" : ""),
    Priority: item.priority.toLowerCase(),
    Asked: <Moment at={item.raisedAt} />,
    Deadline: item.hold.expiresAt && <Moment at={item.hold.expiresAt} />,
    "Asked by": text(item.raisedBy.name),
    "On behalf of": text(item.requestedBy?.name),
    "Addressed to": text(namesOf(item.targets)),
    Body: text(item.body),
    Options: text(item.options.join("\n")),
    Call: (tool || item.argumentsText) && <Call tool={tool} argumentsText={item.argumentsText} />,
    Metadata: json(item.metadataText),
    "Form’s schema": item.schemaText && (
      <details>
        <summary>Show</summary>
        {json(item.schemaText)}
      </details>
    ),
    Session: <Plain exact>{item.session}</Plain>,
    Item: <code>{item.id}</code>,
    Rule: rule && text(`${rule.name} (policy version ${rule.policyVersion})`),
    Abandoned: item.abandonedAt && (
      <>
        The agent stopped waiting: <Moment at={item.abandonedAt} />
      </>
    ),
    Comments: item.comments.length > 0 && <Comments comments={item.comments} />,
    Outcome: answer?.outcome.toLowerCase() ?? "still open",
    Answered: answer && <Moment at={answer.at} />,
    "Answered by": text(answer?.by.name),
    Automatic: answer?.automatic && (answer.by.kind === "HUB" ? "By the rule" : "By their standing approval"),
    "Their account": accounts(answer?.by),
    Approvals: approvalsRequired > 1 && text(votes),
    "Approvers’ accounts": approvalsRequired > 1 && accounts(...approvedBy),
    "Edited to": edit && <Call tool={tool} argumentsText={edit} />,
    Changes: edit && <Changes changes={changesBetween(item.argumentsText, edit)} />,
    Choice: text(answer?.option),
    Form: json(answer?.dataText),
    "Their words": text(answer?.text),
    "Revoked by": text(item.revokedBy?.name),
    "Revoker’s account": accounts(item.revokedBy),
    "Revoked because": text(item.revokeText),
    Run: runOf(item),
    "Agent’s report": text(item.result?.text),
  };
  return (
    <dl className="audit-facts">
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

function Comments({ comments }: Pick<Item, "comments">) {
  return comments.map((comment) => (
    <div key={comment.id}>
      <small>
        <Plain>{comment.by.name}</Plain> · <Moment at={comment.at} />
      </small>
      {text(comment.text)}
    </div>
  ));
}

function runOf({ answer, abandonedAt, revokedAt, redeemedAt, result }: Item): string | undefined {
  if (answer?.outcome !== "APPROVED") return undefined;
  if (abandonedAt) return "Given up before it ran";
  if (revokedAt) return "Revoked before it ran";
  if (!redeemedAt) return "Not run";
  if (!result) return "Ran, with no report";
  return result.succeeded ? "Ran and succeeded" : "Ran and failed";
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
