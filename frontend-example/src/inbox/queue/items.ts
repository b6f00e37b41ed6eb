import { useEffect, useState } from "react";
import { client } from "../api/client";
import {
  QueuePageDocument,
  QueueWorkspacePageDocument,
  type QueueItemFragment,
  type QueuePageQueryVariables,
} from "../api/generated";
import { changed, useLiveRead } from "../api/requests";

const OPEN_PAGE = 200;
const SETTLED_PAGE = 50;

export type Item = QueueItemFragment;
type Filter = QueuePageQueryVariables["filter"];

/** A live list. An open one is read to its end, and a settled one as far as `readMore` has asked. */
export function useItems(workspace: string | undefined, filter: Filter) {
  const key = JSON.stringify([workspace, filter]);
  const [asked, setAsked] = useState({ key, pages: 1 });
  const pages = asked.key === key ? asked.pages : 1;
  const read = useLiveRead(key, () => readPages(workspace, filter, filter.open ? Infinity : pages));

  // A new key would empty the list, so a longer list is read as a change to this one.
  useEffect(() => {
    if (asked.pages > 1) changed();
  }, [asked]);

  return { ...read, readMore: () => setAsked({ key, pages: pages + 1 }) };
}

async function readPages(workspace: string | undefined, filter: Filter, pages: number) {
  const first = filter.open ? OPEN_PAGE : SETTLED_PAGE;
  const items: Item[] = [];
  let after: string | null = null;
  for (let count = 0; count < pages; count++) {
    const { page, error } = await readPage(workspace, { filter, first, after });
    if (!page) return { error };
    items.push(...page.nodes);
    if (!page.pageInfo.hasNextPage) return { data: { items, more: false } };
    after = page.pageInfo.endCursor;
  }
  return { data: { items, more: true } };
}

async function readPage(slug: string | undefined, variables: QueuePageQueryVariables) {
  if (slug) {
    const { data, error } = await client.query(QueueWorkspacePageDocument, { slug, ...variables });
    return { page: data?.workspace.actionItems, error };
  }
  const { data, error } = await client.query(QueuePageDocument, variables);
  return { page: data?.actionItems, error };
}
