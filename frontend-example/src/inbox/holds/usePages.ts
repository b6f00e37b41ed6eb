import { useEffect, useState } from "react";
import type { AnyVariables, TypedDocumentNode } from "urql";
import { client } from "../api/client";
import { changed, useLiveRead } from "../api/requests";

type Page<Node> = { nodes: Node[]; pageInfo: { hasNextPage: boolean; endCursor?: string | null } };

/**
 * The first pages of a live list, and `more` for another. Every page is read again after a change,
 * so nothing stays on screen that the viewer may no longer see.
 */
export function usePages<Data, Variables extends AnyVariables, Node>(
  document: TypedDocumentNode<Data, Variables>,
  variables: Variables,
  pageOf: (data: Data) => Page<Node>,
  atFirst = 1,
) {
  const [wanted, setWanted] = useState(atFirst);
  const read = useLiveRead(JSON.stringify(variables), async () => {
    const list = { nodes: [] as Node[], pages: 0, hasMore: true };
    let after: string | null | undefined;
    while (list.hasMore && list.pages < wanted) {
      const { data, error } = await client.query(document, { ...variables, after } as Variables);
      if (error || !data) return { error };
      const { nodes, pageInfo } = pageOf(data);
      list.nodes.push(...nodes);
      list.pages += 1;
      list.hasMore = pageInfo.hasNextPage;
      after = pageInfo.endCursor;
    }
    return { data: list };
  });
  useEffect(() => {
    if (wanted > atFirst) changed();
  }, [wanted, atFirst]);

  return { ...read, more: () => setWanted((read.data?.pages ?? 0) + 1) };
}
