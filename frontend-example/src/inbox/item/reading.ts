import { useRef } from "react";
import { ItemAgainDocument, ItemDocument, type ItemDetailFragment } from "../api/generated";
import { useLiveRead } from "../api/requests";

/** A live item. Arguments can be megabytes long and never change, so they are read again only for an edit. */
export function useItem(id: string) {
  const whole = useRef<{ id: string; item: ItemDetailFragment }>(undefined);

  return useLiveRead<ItemDetailFragment>(id, async (query) => {
    if (whole.current?.id === id) {
      const { argumentsText, answer: known } = whole.current.item;
      const { actionItem: again } = await query(ItemAgainDocument, { id });
      const { answer } = again;
      if (!answer?.edited || known) {
        const withArguments = answer && { ...answer, argumentsText: known?.argumentsText ?? null };
        return { ...again, argumentsText, answer: withArguments };
      }
    }
    whole.current = { id, item: (await query(ItemDocument, { id })).actionItem };
    return whole.current.item;
  });
}
