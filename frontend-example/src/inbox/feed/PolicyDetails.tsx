import type { ReactNode } from "react";
import { Link } from "wouter";
import type { PolicyEventDetailsFragment } from "../api/generated";
import { may, useViewer } from "../api/viewer";
import { RuleName } from "../item/RuleName";
import { settingsPath, versionPath } from "../settings/place";
import { Arguments, Sessions } from "../standing/Coverage";
import { counted } from "../ui/parts";

const MOMENT = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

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
      case "StandingDetails": {
        const { uses, expiresAt, sameArguments, onlySession } = details;
        return (
          <>
            {uses !== null && expiresAt !== null && (
              <>
                For {counted(uses, "call")} with{" "}
                {sameArguments ? <Arguments names={sameArguments} /> : "the same arguments"}, in{" "}
                <Sessions only={onlySession} />, until {MOMENT.format(new Date(expiresAt))}.{" "}
              </>
            )}
            <Link href={settingsPath(slug, "standing")}>See those in force</Link>
          </>
        );
      }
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
