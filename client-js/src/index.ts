export * from "./errors.js";
export { parseJson, stringifyJson } from "./json.js";
export type { Operation } from "./operation.js";
export { randomKey } from "./random.js";

export type { ActionItemFilter, AnswerInput } from "./generated.js";
export { defineBadge } from "./people/badge-element.js";
export {
  connect,
  type Badge,
  type Connection,
  type ConnectOptions,
  type MutateOptions,
} from "./people/connection.js";
export type { Token } from "./people/credential.js";
export type { ItemDetails, ItemState, Queue, QueueItem, QueueOptions } from "./people/items.js";
export type { Query, Read } from "./people/reads.js";
export type { RequestOptions } from "./people/requests.js";
export { createStore, type Snapshot, type Status, type Store } from "./people/store.js";

export { approve, type ApproveOptions, type Grant } from "./agents/approve.js";
export { ask, type AskOptions, type Reply } from "./agents/ask.js";
export { checkpoint, type CheckpointOptions } from "./agents/checkpoint.js";
export * from "./agents/errors.js";
export type { RaisedItem } from "./agents/items.js";
export { notify, type NotifyOptions } from "./agents/notify.js";
export { requiresApproval, type RequiresApprovalOptions } from "./agents/requires-approval.js";
export type { HubSettings } from "./agents/settings.js";
