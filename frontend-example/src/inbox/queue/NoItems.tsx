import { CheckCheck, CloudOff, SearchX } from "lucide-react";
import { lazy, Suspense } from "react";
import { connection } from "../api/socket";
import { useStore } from "../api/store";
import { Empty, Loading } from "../ui/states";
import { useAddress } from "./address";
import { useOpenCount } from "./Workspaces";

const Welcome = lazy(() => import("../connect/Welcome"));

/** An empty list is called empty only while the hub is there to agree. */
export function NoItems({ filtered, stale }: { filtered: boolean; stale: boolean }) {
  const { settled, workspace, openId } = useAddress();
  const count = useOpenCount(workspace);
  const offline = ["offline", "refused"].includes(useStore(connection));
  const certain = !stale && (filtered || settled ? count !== undefined : count === 0);
  const welcome = !(filtered || settled || workspace || openId);

  return (
    <>
      {!certain && (offline || stale ? <OutOfTouch /> : <Loading />)}
      {/* Hidden and not removed, since the welcome may hold a token that is shown only once. */}
      <div hidden={!certain} className={welcome ? "queue-welcome" : undefined}>
        {welcome ? (
          <Suspense fallback={<Loading />}>
            <Welcome />
          </Suspense>
        ) : filtered ? (
          <Empty icon={SearchX} title="Nothing matches">
            Try other words, or fewer filters.
          </Empty>
        ) : (
          <Empty icon={CheckCheck} title={settled ? "Nothing is settled yet" : "Nothing waits here"} />
        )}
      </div>
    </>
  );
}

function OutOfTouch() {
  return (
    <Empty icon={CloudOff} title="This list may be out of date">
      It catches up as soon as the hub can be reached.
    </Empty>
  );
}
