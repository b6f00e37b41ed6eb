import type { Query } from "holdhub-client";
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
    (query, after) => readPage(query, workspace, { filter, first, after }),
    filter.open ? Infinity : 1,
    { polled: !filter.open && filter.automatic !== false },
  );
}

async function readPage(query: Query, slug: string | undefined, variables: QueuePageQueryVariables) {
  if (slug) return (await query(QueueWorkspacePageDocument, { slug, ...variables })).workspace.actionItems;
  return (await query(QueuePageDocument, variables)).actionItems;
}
