import type { List } from "../api/pages";
import { More } from "../ui/More";
import type { Item } from "./items";
import { Row, useRowProps } from "./Row";
import { idsOf } from "./selection";
import { useStepping } from "./stepping";

export function SettledRows({ list }: { list: List<Item> }) {
  const rowProps = useRowProps();
  useStepping(idsOf(list.nodes), [], list.hasMore ? list.more : undefined);
  return (
    <>
      <ul aria-label="Items">
        {list.nodes.map((item) => (
          <Row key={item.id} {...rowProps(item)} />
        ))}
      </ul>
      <More list={list}>Show older items</More>
    </>
  );
}
