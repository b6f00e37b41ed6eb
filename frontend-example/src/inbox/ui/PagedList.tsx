import type { ReactNode } from "react";
import type { List } from "../api/pages";
import { More } from "./More";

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
          <More list={list}>Show more</More>
          <small>
            {list.nodes.length} of {list.totalCount}
          </small>
        </div>
      )}
    </>
  );
}
