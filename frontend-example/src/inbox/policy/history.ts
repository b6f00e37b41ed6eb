import { useInfiniteQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { cache } from "../api/cache";
import { PolicyVersionsDocument } from "../api/generated";
import { hub } from "../api/hub";

const PAGE = 10;

/** The saved versions, as far back as `more` has asked and at least to `oldest`. None changes, so each is read once. */
export function useHistory(slug: string, newest: number, oldest = Infinity) {
  const { data, error, hasNextPage, fetchNextPage } = useInfiniteQuery(
    {
      queryKey: ["policy versions", slug, newest],
      queryFn: async ({ pageParam: after, signal }) =>
        (await hub.query(PolicyVersionsDocument, { slug, first: PAGE, after }, { signal })).workspace
          .policyVersions,
      initialPageParam: null as string | null,
      getNextPageParam: ({ pageInfo }) => (pageInfo.hasNextPage ? pageInfo.endCursor : null),
    },
    cache,
  );
  const versions = data?.pages.flatMap((page) => page.nodes) ?? [];
  const reached = versions.at(-1)?.version;

  useEffect(() => {
    if (reached && reached >= oldest && hasNextPage) void fetchNextPage();
  }, [reached, oldest, hasNextPage, fetchNextPage]);
  return { versions, hasMore: hasNextPage, more: () => void fetchNextPage(), error };
}
