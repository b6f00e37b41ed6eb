import { useEffect } from "react";
import { useLive } from "../api/live";
import { useViewer } from "../api/viewer";
import { worker } from "./browser";
import { useLooking } from "./looking";
import { renew } from "./subscription";

/** What an open inbox does about push. A failure here is retried later, and is not shown. */
export function usePush() {
  const { id } = useViewer();
  const { online, badge } = useLive();
  const looking = useLooking();

  useEffect(() => void worker().catch(() => {}), []);
  // An installed app is resumed far more often than it is loaded, and it reconnects each time.
  useEffect(() => {
    if (online) renew(id).catch(() => {});
  }, [id, online]);

  useEffect(() => {
    if (!badge) return;
    closeNotifications(({ workspace, count }) => {
      const waiting = badge.workspaces.find(({ slug }) => slug === workspace)?.count;
      // For someone who is away, a reminder with an old count is better than none.
      return !waiting || (looking && waiting !== count);
    }).catch(() => {});
  }, [badge, looking]);
}

async function closeNotifications(untrue: (said: { workspace: string; count: number }) => boolean) {
  for (const notification of await (await worker()).getNotifications())
    if (notification.data?.workspace && untrue(notification.data)) notification.close();
}
