import { createContext, use, useEffect, useMemo, useState, type ReactNode } from "react";
import type { TypedDocumentNode } from "urql";
import { client, sessionChanged } from "./client";
import {
  BadgeDocument,
  EventsDocument,
  HoldsInForceDocument,
  type BadgeSubscription,
  type HoldFactsFragment,
} from "./generated";
import { changed } from "./requests";
import { connection, stayConnected } from "./socket";
import { useStore } from "./store";

/** `badge` and `holds` are undefined while offline: data that may be stale is not shown. */
type Live = { online: boolean; badge?: BadgeSubscription["badgeChanged"]; holds?: HoldFactsFragment[] };

const LiveContext = createContext<Live>({ online: false });

export function useLive(): Live {
  return use(LiveContext);
}

export function LiveProvider({ children }: { children: ReactNode }) {
  const state = useStore(connection);
  const online = state === "online";
  const event = useNewest(EventsDocument)?.eventAdded;
  const badge = useNewest(BadgeDocument)?.badgeChanged;
  const holds = useNewest(HoldsInForceDocument)?.holdsChanged;

  useEffect(stayConnected, []);
  useEffect(() => {
    if (event || badge) changed();
  }, [event, badge]);
  useEffect(() => {
    // Roles may have changed, or the credential ended, while there was no connection.
    if (state === "online" || state === "refused") sessionChanged();
  }, [state]);

  const live = useMemo(() => ({ online, badge, holds }), [online, badge, holds]);
  return <LiveContext value={live}>{children}</LiveContext>;
}

/** The newest result on the current connection. */
function useNewest<Data extends object>(document: TypedDocumentNode<Data, Record<string, never>>) {
  const online = useStore(connection) === "online";
  const [data, setData] = useState<Data>();
  useEffect(() => {
    if (!online) return undefined;
    const following = client.subscription(document, {}).subscribe((result) => {
      if (changesViewer(result.data)) sessionChanged();
      setData(result.data);
    });
    return () => {
      following.unsubscribe();
      setData(undefined);
    };
  }, [document, online]);
  return online ? data : undefined;
}

function changesViewer(data: { eventAdded?: { kind: string } } | undefined): boolean {
  return /^(role|workspace)\./.test(data?.eventAdded?.kind ?? "");
}
