import type { ReactNode } from "react";
import { Link } from "wouter";
import type { PolicyEventDetailsFragment } from "../api/generated";
import { may, useViewer } from "../api/viewer";
import { RuleName } from "../item/RuleName";
import { settingsPath, versionPath } from "../settings/place";

type Props = { details: PolicyEventDetailsFragment | null; slug: string };

/** The rule behind an event, or the way to the version, limit or standing approval that it is about. */
export function PolicyDetails({ details, slug }: Props) {
  const manages = may(useViewer(), "WORKSPACES_MANAGE", slug);

  function content(): ReactNode {
    switch (details?.__typename) {
      case "PolicyDetails":
        return manages && <Link href={versionPath(slug, details.version)}>See what changed</Link>;
      case "LimitDetails":
        return manages && <Link href={settingsPath(slug, "policy")}>See the limits</Link>;
      case "StandingDetails":
        return <Link href={settingsPath(slug, "standing")}>See the standing approvals in force</Link>;
      case "ItemSettledDetails": {
        const { settledUnder: name, policyVersion } = details;
        return (
          name && (
            <>
              Under <RuleName rule={{ name, policyVersion }} slug={slug} />
            </>
          )
        );
      }
      default:
        return null;
    }
  }

  const shown = content();
  return (
    shown && (
      <div>
        <small>{shown}</small>
      </div>
    )
  );
}
