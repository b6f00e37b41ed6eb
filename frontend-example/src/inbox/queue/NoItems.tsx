import { CheckCheck, CloudOff, Inbox, SearchX } from "lucide-react";
import { useLive } from "../api/live";
import { lazy } from "../ui/lazy";
import { counted } from "../ui/parts";
import { Empty, Loading } from "../ui/states";
import { useAddress } from "./address";
import { useUnattended } from "./unattendedItems";
import { useOpenCount } from "./Workspaces";

const Welcome = lazy(() => import("../connect/Welcome"));

/** Says that the list is empty only while connected, since otherwise it may be stale. */
export function NoItems(props: { filtered: boolean; stale: boolean; hidesAutomatic: boolean }) {
  const { filtered, stale, hidesAutomatic } = props;
  const { settled, workspace } = useAddress();
  const count = useOpenCount(workspace);
  const { offline } = useLive();
  const certain = !stale && (filtered || settled ? count !== undefined : count === 0);

  if (!certain) return offline || stale ? <OutOfTouch /> : <Loading />;
  if (filtered)
    return (
      <Empty icon={SearchX} title="Nothing matches">
        Try other words, or fewer filters.{hidesAutomatic && " Automatic answers are left out."}
      </Empty>
    );
  if (hidesAutomatic)
    return (
      <Empty icon={CheckCheck} title="Nobody has settled anything yet">
        Answers by a rule or a standing approval are left out.
      </Empty>
    );
  if (settled) return <Empty icon={CheckCheck} title="Nothing is settled yet" />;
  return <EmptyQueue />;
}

/** A manager's queue can be empty while items wait that nobody can answer. */
function EmptyQueue() {
  const { workspace, openId } = useAddress();
  const { data: unattended, error } = useUnattended(workspace, 0);
  if (!unattended) return error ? <OutOfTouch /> : <Loading />;
  if (unattended.totalCount)
    return (
      <Empty icon={Inbox} title="No item is addressed to you">
        But as a manager, you have {counted(unattended.totalCount, "waiting item")} to find an approver for.
      </Empty>
    );
  if (workspace || openId) return <Empty icon={CheckCheck} title="Nothing waits here" />;
  return (
    <div className="queue-welcome">
      <Welcome />
    </div>
  );
}

function OutOfTouch() {
  return (
    <Empty icon={CloudOff} title="This list may be out of date">
      It catches up as soon as the hub can be reached.
    </Empty>
  );
}
