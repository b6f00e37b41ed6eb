import { createStore } from "holdhub-client";
import { useStore } from "../api/store";
import { useViewer } from "../api/viewer";

/** What this browser remembers of one person's choices. */
export type Memory = {
  /** The subscription that they turned on here. */
  device?: { id: string; endpoint: string };
  /** What has happened to it since, until they have been told. */
  news?: "stopped" | "renewed";
  /** They have turned notifications on or declined, so the hint is not shown. */
  decided?: boolean;
};

const writes = createStore(0);
const written = () => writes.set(writes.get() + 1);
addEventListener("storage", written);

export function recall(personId: string): Memory {
  try {
    return JSON.parse(localStorage.getItem(`push:${personId}`) ?? "{}") ?? {};
  } catch {
    return {}; // The inbox must open even where storage is forbidden.
  }
}

export function remember(personId: string, change: Memory) {
  localStorage.setItem(`push:${personId}`, JSON.stringify({ ...recall(personId), ...change }));
  written();
}

export function useMemory(): Memory {
  useStore(writes);
  return recall(useViewer().id);
}
