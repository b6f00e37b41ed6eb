import type { List } from "../api/pages";
import { Refusal } from "./states";

/** The button that reads a list's next page. */
export function More({ list, children }: { list: Omit<List<unknown>, "nodes">; children: string }) {
  return (
    list.hasMore && (
      <>
        <Refusal error={list.moreError} />
        <button type="button" className="more" onClick={list.more}>
          {children}
        </button>
      </>
    )
  );
}
