import { createStore } from "holdhub-client";

/** The workspace of the item that is open, which an emergency pause is most likely meant for. */
export const workspaceInView = createStore<string | undefined>(undefined);
