import { Store } from "../api/store";

/** The workspace of the item that is open, which is the one that a hurried pause is meant for. */
export const workspaceInView = new Store<string | undefined>(undefined);
