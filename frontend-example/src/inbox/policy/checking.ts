import { useMemo } from "react";
import { PolicyCheckDocument } from "../api/generated";
import { useLive } from "../api/live";
import { useSnapshot } from "../api/snapshots";
import type { Place } from "../settings/place";

export const TYPING_MS = 300;

export type Problem = { line: number; message: string; severity: "error" | "warning" };

export type Check = ReturnType<typeof useCheck>;

/** What the hub finds wrong with a text, errors first. That depends on the workspace's roles too. */
export function useCheck({ slug, roles }: Place["workspace"], source: string) {
  const basis = JSON.stringify([roles, useLive().online]);
  const { data, ...read } = useSnapshot(PolicyCheckDocument, { slug, source }, { pauseMs: TYPING_MS, basis });
  const found = data?.workspace.checkPolicy;
  const problems = useMemo(
    (): Problem[] => [
      ...(found?.errors ?? []).map((problem) => ({ ...problem, severity: "error" as const })),
      ...(found?.warnings ?? []).map((problem) => ({ ...problem, severity: "warning" as const })),
    ],
    [found],
  );
  return { ...read, problems, checked: Boolean(found), invalid: Boolean(found?.errors.length) };
}
