import { useRef, type ReactNode } from "react";
import type { TypedDocumentNode } from "urql";
import { client } from "../api/client";
import { changed, useLiveRead } from "../api/requests";

type Page<Node> = {
  nodes: Node[];
  totalCount: number;
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
};
type List<Node> = Page<Node> & { showMore: () => void };

/** A workspace's list, which the query names `page`. Each change reads again all the pages on screen. */
export function usePages<Node extends { id: string }>(
  query: TypedDocumentNode<{ workspace: { page: Page<Node> } }, { slug: string; after?: string | null }>,
  slug: string,
) {
  const wanted = useRef(1);

  return useLiveRead<List<Node>>(slug, async () => {
    const nodes = new Map<string, Node>(); // A node that is renamed between two pages could be on both.
    let after: string | null = null;
    for (let count = 1; ; count++) {
      const { data, error } = await client.query(query, { slug, after });
      if (!data) return { error };
      const page: Page<Node> = data.workspace.page;
      for (const node of page.nodes) nodes.set(node.id, node);
      after = page.pageInfo.endCursor;
      if (count < wanted.current && page.pageInfo.hasNextPage) continue;
      const showMore = () => {
        wanted.current = count + 1;
        changed();
      };
      return { data: { ...page, nodes: [...nodes.values()], showMore } };
    }
  });
}

export function PagedList<Node>({
  list,
  children,
}: {
  list: List<Node>;
  children: (node: Node) => ReactNode;
}) {
  return (
    <>
      <ul className="rows">{list.nodes.map(children)}</ul>
      {list.pageInfo.hasNextPage && (
        <div className="row">
          <button type="button" onClick={list.showMore}>
            Show more
          </button>
          <small>
            {list.nodes.length} of {list.totalCount}
          </small>
        </div>
      )}
    </>
  );
}
