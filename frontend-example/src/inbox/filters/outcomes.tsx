import type { DetailedOutcome, ItemOutcomeFragment } from "../api/generated";

export const OUTCOMES: Record<DetailedOutcome, [label: string, tone?: string]> = {
  APPROVED: ["Approved", "good"],
  EDITED: ["Edited", "accent"],
  NEVER_RUN: ["Approved, not run"],
  FAILED: ["Failed", "danger"],
  REVOKED: ["Revoked", "warn"],
  DENIED: ["Denied", "danger"],
  REPLIED: ["Replied", "accent"],
  DISMISSED: ["Dismissed"],
  EXPIRED: ["Expired"],
  ABANDONED: ["Abandoned"],
};

/** What became of a settled item. An edit shows beside whatever came of it. */
export function OutcomeTags({ item, withAutomatic }: { item: ItemOutcomeFragment; withAutomatic?: boolean }) {
  const { detailedOutcome: outcome, answer } = item;
  if (!outcome || !answer) return null;
  const givenUp = outcome === "ABANDONED" && answer.outcome === "APPROVED";
  const alsoEdited = answer.edited && outcome !== "EDITED";
  const tags = [
    alsoEdited && OUTCOMES.EDITED,
    givenUp
      ? ["Approval given up", "warn"]
      : alsoEdited && outcome === "NEVER_RUN"
        ? ["Not run"]
        : OUTCOMES[outcome],
    withAutomatic && answer.automatic && ["Automatic"],
  ];
  return tags.map(
    (tag) =>
      tag && (
        <span key={tag[0]} className={`tag ${tag[1] ?? ""}`}>
          {tag[0]}
        </span>
      ),
  );
}
