import { useState } from "react";
import { PolicyVersionsDocument, type PolicyVersionFragment } from "../api/generated";
import { useSnapshot } from "../api/snapshots";

const PAGE = 10;

/** The saved versions, as far back as `more` has asked and at least to `oldest`. None changes, so each is read once. */
export function useHistory(slug: string, oldest = Infinity) {
  const [earlier, setEarlier] = useState<{ nodes: PolicyVersionFragment[]; after?: string | null }>({
    nodes: [],
  });
  const { data, error, stale, retry } = useSnapshot(PolicyVersionsDocument, {
    slug,
    first: PAGE,
    after: earlier.after,
  });
  const page = stale ? undefined : data?.workspace.policyVersions;
  const versions = [...earlier.nodes, ...(page?.nodes ?? [])];
  const hasMore = page?.pageInfo.hasNextPage ?? true;

  function more() {
    if (page) setEarlier({ nodes: versions, after: page.pageInfo.endCursor });
    else if (error) retry();
  }
  if (page && hasMore && versions.at(-1)!.version >= oldest) more();
  return { versions, hasMore, more, error };
}
