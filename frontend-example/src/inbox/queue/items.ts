import type { Query } from "holdhub-client";
import {
  QueuePageDocument,
  QueueWorkspacePageDocument,
  type ItemKind,
  type QueueItemFragment,
  type QueuePageQueryVariables,
} from "../api/generated";
import { usePagesRead } from "../api/pages";
import { toApi, type Chosen } from "../filters/chosen";
import { useReadingPlace } from "../ui/readingPlace";
import { useAddress } from "./address";

const OPEN_PAGE = 200;
const SETTLED_PAGE = 50;

export type Item = QueueItemFragment;

/** The live list that the address names. An open one is read to its end, and a settled one page by page. */
export function useItems(chosen: Chosen) {
  const { settled, workspace, withAutomatic } = useAddress();
  const filter = {
    open: !settled,
    automatic: settled && !withAutomatic ? false : null,
    kind: chosen.kind?.toUpperCase() as ItemKind | undefined,
    ...toApi(chosen),
  };
  const key = JSON.stringify([workspace, filter]);
  const place = useReadingPlace(key);
  const first = settled ? SETTLED_PAGE : OPEN_PAGE;
  const read = usePagesRead(
    key,
    (query, after) => readPage(query, workspace, { filter, first, after }),
    settled ? { place, polled: withAutomatic } : { whole: true },
  );
  return { key, read, place };
}

async function readPage(query: Query, slug: string | undefined, variables: QueuePageQueryVariables) {
  if (slug) return (await query(QueueWorkspacePageDocument, { slug, ...variables })).workspace.actionItems;
  return (await query(QueuePageDocument, variables)).actionItems;
}
