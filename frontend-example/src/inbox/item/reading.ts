import { useRef } from "react";
import { client } from "../api/client";
import { ItemAgainDocument, ItemDocument, type ItemDetailFragment } from "../api/generated";
import { useLiveRead } from "../api/requests";

/** A live item. Arguments can be megabytes long and never change, so they are read again only for an edit. */
export function useItem(id: string) {
  const whole = useRef<{ id: string; item: ItemDetailFragment }>(undefined);

  return useLiveRead<ItemDetailFragment>(id, async () => {
    if (whole.current?.id === id) {
      const { argumentsText, answer: known } = whole.current.item;
      const { data, error } = await client.query(ItemAgainDocument, { id });
      if (error || !data) return { error };
      const { answer } = data.actionItem;
      if (!answer?.edited || known) {
        const withArguments = answer && { ...answer, argumentsText: known?.argumentsText ?? null };
        return { data: { ...data.actionItem, argumentsText, answer: withArguments } };
      }
    }
    const { data, error } = await client.query(ItemDocument, { id });
    if (data && !error) whole.current = { id, item: data.actionItem };
    return { data: data?.actionItem, error };
  });
}
