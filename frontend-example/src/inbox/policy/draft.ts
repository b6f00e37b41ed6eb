import { useViewer } from "../api/viewer";
import { isKept, useKept } from "../ui/kept";

/** A saved policy. Version 0 stands for none. */
export type Base = { version: number; source: string };

/** A rule that the inbox wrote. Its notes show for as long as the text has its name. */
type Drafted = { quotedName: string; notes: string[] };

/** An unsaved policy, and the version that it started from. The editor opens at `line`. */
export type Draft = { source: string; base: Base; drafted?: Drafted; line?: number };

const NONE: Base = { version: 0, source: "rules: []\n" };

export function baseOf(policy: Base | null | undefined): Base {
  return policy ? { version: policy.version, source: withPlainLineEnds(policy.source) } : NONE;
}

/** As the editor has them, so that a file from Windows does not differ in every line. */
export function withPlainLineEnds(source: string): string {
  return source.replaceAll(/\r\n?/g, "\n");
}

/** A person has one draft of a workspace's policy in each browser. */
export function usePolicyDraft(slug: string) {
  return useKept<Draft>(nameOf(useViewer().id, slug), "browser");
}

export function hasPolicyDraft(personId: string, slug: string): boolean {
  return isKept(nameOf(personId, slug), "browser");
}

function nameOf(personId: string, slug: string): string {
  return `${personId}:policy:${slug}`;
}
