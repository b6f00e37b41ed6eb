import { client } from "../api/client";
import {
  QueuePageDocument,
  QueueWorkspacePageDocument,
  type QueueItemFragment,
  type QueuePageQueryVariables,
} from "../api/generated";
import { usePagesRead } from "../api/pages";

const OPEN_PAGE = 200;
const SETTLED_PAGE = 50;

export type Item = QueueItemFragment;
type Filter = QueuePageQueryVariables["filter"];

/** A live list. An open one is read to its end, and a settled one as far as `more` has asked. */
export function useItems(workspace: string | undefined, filter: Filter) {
  const first = filter.open ? OPEN_PAGE : SETTLED_PAGE;
  return usePagesRead(
    JSON.stringify([workspace, filter]),
    (after) => readPage(workspace, { filter, first, after }),
    filter.open ? Infinity : 1,
    { polled: !filter.open && filter.automatic !== false },
  );
}

async function readPage(slug: string | undefined, variables: QueuePageQueryVariables) {
  if (slug) {
    const { data, error } = await client.query(QueueWorkspacePageDocument, { slug, ...variables });
    return { page: data?.workspace.actionItems, error };
  }
  const { data, error } = await client.query(QueuePageDocument, variables);
  return { page: data?.actionItems, error };
}
