import { Store } from "../api/store";

/** The workspace of the item that is open, which an emergency pause is most likely meant for. */
export const workspaceInView = new Store<string | undefined>(undefined);
