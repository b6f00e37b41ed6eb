import type { ReactNode } from "react";
import type { List } from "../api/pages";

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
      {list.hasMore && (
        <div className="row">
          <button type="button" onClick={list.more}>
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
