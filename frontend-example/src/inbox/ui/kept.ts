import { useEffect, useState } from "react";
import { HUB_PATH } from "../api/hub";

const PREFIX = `${HUB_PATH}draft:`; // Hubs under several paths of one origin share its storage.

/** A tab's storage ends with the tab. The browser's lasts, and all its tabs share it. */
const STORAGES = { tab: () => sessionStorage, browser: () => localStorage };

type Lifetime = keyof typeof STORAGES;

// What storage would not take, because it is full or forbidden. It lasts until the page is left.
const unstored = new Map<string, unknown>();

/** Unsent work, which survives leaving its screen and reloading the page. Keeping `undefined` drops it. */
export function useKept<Value>(name: string, lifetime: Lifetime) {
  const key = PREFIX + name;
  const [value, setValue] = useState(() => recall<Value>(key, lifetime));
  useEffect(() => {
    function followOtherTab(event: StorageEvent) {
      if (event.key === key) setValue(recall<Value>(key, lifetime));
    }
    addEventListener("storage", followOtherTab);
    return () => removeEventListener("storage", followOtherTab);
  }, [key, lifetime]);

  function change(next: Value | undefined) {
    setValue(next);
    keep(key, lifetime, next);
  }
  return [value, change] as const;
}

export function isKept(name: string, lifetime: Lifetime): boolean {
  return recall(PREFIX + name, lifetime) !== undefined;
}

/** Unsent work is not for whoever uses this browser next. */
export function dropAllKept() {
  for (const key of unstored.keys()) keep(key, "tab", undefined);
  for (const storage of Object.values(STORAGES)) {
    try {
      for (const key of Object.keys(storage())) if (key.startsWith(PREFIX)) storage().removeItem(key);
    } catch {
      // Storage is forbidden, so it holds nothing.
    }
  }
}

function keep(key: string, lifetime: Lifetime, value: unknown) {
  unstored.delete(key);
  try {
    if (value === undefined) STORAGES[lifetime]().removeItem(key);
    else STORAGES[lifetime]().setItem(key, JSON.stringify(value));
  } catch {
    if (value !== undefined) unstored.set(key, value);
  }
  if (unstored.size > 0) addEventListener("beforeunload", askBeforeLeaving);
  else removeEventListener("beforeunload", askBeforeLeaving);
}

function askBeforeLeaving(event: BeforeUnloadEvent) {
  event.preventDefault();
}

function recall<Value>(key: string, lifetime: Lifetime): Value | undefined {
  if (unstored.has(key)) return unstored.get(key) as Value;
  try {
    return (JSON.parse(STORAGES[lifetime]().getItem(key) ?? "null") as Value | null) ?? undefined;
  } catch {
    return undefined;
  }
}
