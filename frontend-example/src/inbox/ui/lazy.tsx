import { createStore } from "holdhub-client";
import { CloudOff } from "lucide-react";
import { useEffect, useState, type ComponentType } from "react";
import { useLive } from "../api/live";
import { useStore } from "../api/store";
import { Empty, Loading } from "./states";

const RELOAD_MS = 1_000;
const BETWEEN_RELOADS_MS = 15_000;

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
    load().then(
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

/** Only a reload fetches a script again: browsers remember one that failed, and wait forever for a silent one. */
function ScreenNotLoaded({ failed }: { failed: boolean }) {
  const { online, offline } = useLive();
  const [wasOffline, setWasOffline] = useState(false);
  if (offline && !wasOffline) setWasOffline(true);
  const interrupted = failed || wasOffline;

  useEffect(() => {
    if (!interrupted || !online) return undefined;
    const timer = setInterval(reloadIfHarmless, RELOAD_MS);
    return () => clearInterval(timer);
  }, [interrupted, online]);

  if (!interrupted) return <Loading />;
  return (
    <Empty icon={CloudOff} title="This screen has not loaded">
      It loads as soon as the hub can be reached.
    </Empty>
  );
}

/** Not under an open dialog, such as Pause, and not in a quick loop if the script never loads. */
function reloadIfHarmless() {
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  const justReloaded = navigation?.type === "reload" && performance.now() < BETWEEN_RELOADS_MS;
  if (!justReloaded && !document.querySelector("dialog[open]")) location.reload();
}
