import { Link } from "wouter";
import { may, useViewer } from "../api/viewer";
import { versionPath } from "../settings/place";
import { Plain } from "../ui/Plain";

type Props = { rule: { name: string; policyVersion: number | null }; slug: string };

/** A rule and the version that it was in, which a manager can open. */
export function RuleName({ rule: { name, policyVersion }, slug }: Props) {
  const manages = may(useViewer(), "WORKSPACES_MANAGE", slug);
  const version = `policy version ${policyVersion}`;
  return (
    <>
      the rule “<Plain>{name}</Plain>”
      {policyVersion !== null && (
        <> of {manages ? <Link href={versionPath(slug, policyVersion)}>{version}</Link> : version}</>
      )}
    </>
  );
}
