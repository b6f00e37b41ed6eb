import { createStore } from "holdhub-client";
import { CloudOff } from "lucide-react";
import { useEffect, type ComponentType } from "react";
import { SessionDocument } from "../api/generated";
import { useLiveQuery } from "../api/requests";
import { useStore } from "../api/store";
import { loadInTime, reloadIfHarmless } from "./scripts";
import { Empty, Loading } from "./states";

const RELOAD_MS = 1_000;

type Load<Props> = () => Promise<{ default: ComponentType<Props> }>;

/**
 * A component whose script is fetched when it is first shown. Until that has come, `Waiting` stands in for it.
 * Unlike React's `lazy`, a failure takes nothing else off the page.
 */
export function lazy<Props extends object>(
  load: Load<Props>,
  Waiting: ComponentType<NoInfer<Props> & { failed: boolean }> = ScreenNotLoaded,
): ComponentType<Props> {
  const script = createStore<{ Component?: ComponentType<Props>; failed: boolean }>({ failed: false });
  const fetchScript = () =>
    loadInTime(load).then(
      ({ default: Component }) => script.set({ Component, failed: false }),
      () => script.set({ failed: true }),
    );

  return function Lazy(props: Props) {
    const { Component, failed } = useStore(script);
    useEffect(() => {
      if (!script.get().Component && !script.get().failed) void fetchScript();
    }, []);
    return Component ? <Component {...props} /> : <Waiting {...props} failed={failed} />;
  };
}

function ScreenNotLoaded({ failed }: { failed: boolean }) {
  return failed ? <Reloading /> : <Loading />;
}

/** Only a reload fetches a script again, since browsers remember one that failed. */
function Reloading() {
  // A read proves that the hub can be reached. One that meets silence closes the dead connections.
  const reachable = useLiveQuery(SessionDocument, {}).status === "current";
  useEffect(() => {
    if (!reachable) return undefined;
    const timer = setInterval(reloadIfHarmless, RELOAD_MS);
    return () => clearInterval(timer);
  }, [reachable]);

  return (
    <Empty icon={CloudOff} title="This screen has not loaded">
      It loads as soon as the hub can be reached.
    </Empty>
  );
}
