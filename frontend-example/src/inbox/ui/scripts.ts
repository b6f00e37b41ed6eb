/** Fetching a script, which has no timeout of its own, and reloading the page for one that failed. */

const LOAD_MS = 8_000;
const LOAD_AFTER_RELOAD_MS = 40_000; // The connection may be slow, not dead.
const BETWEEN_RELOADS_MS = 15_000;

/** Silent downloads keep the browser's six connections to the hub, so that not even Pause gets through. */
export function loadInTime<Module>(load: () => Promise<Module>): Promise<Module> {
  return new Promise((resolve, reject) => {
    function giveUp() {
      window.stop(); // Nothing else aborts an import. Reads that this aborts too are repeated.
      reject(new Error("The script did not come in time."));
    }
    const timer = setTimeout(giveUp, justReloaded() ? LOAD_AFTER_RELOAD_MS : LOAD_MS);
    void load()
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** Not under an open dialog, such as Pause, and not in a quick loop if the script never loads. */
export function reloadIfHarmless() {
  if (!justReloaded() && !document.querySelector("dialog[open]")) location.reload();
}

function justReloaded(): boolean {
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  return navigation?.type === "reload" && performance.now() < BETWEEN_RELOADS_MS;
}
