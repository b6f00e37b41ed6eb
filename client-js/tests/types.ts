// What the compiler must accept and refuse in a project that has installed the package. It is never run.
import { approve, ask, connect, Denied, requiresApproval, type Grant } from "holdhub-client";

type Refund = { order: bigint; card: string };
const pay = async ({ order }: Refund, { signal }: { signal?: AbortSignal }) => (signal?.aborted ? 0n : order);

const refund = requiresApproval(pay, { tool: "refund", hide: ["card"], key: ({ order }) => `${order + 1n}` });
(await refund({ order: 1n, card: "" })) satisfies bigint;
// @ts-expect-error The arguments keep their types.
await refund({ order: 1, card: "" });
// @ts-expect-error A misspelt name would send the secret.
requiresApproval(pay, { tool: "refund", hide: ["crad"] });
// @ts-expect-error A hidden value is not there to be shown.
requiresApproval(pay, { tool: "refund", hide: ["card"], title: ({ card }) => card });
// @ts-expect-error The tool needs a name.
requiresApproval(pay, {});
await requiresApproval(() => 1, { tool: "restart" })();

declare const optional: { signal?: AbortSignal };
await refund({ order: 1n, card: "" }, { signal: optional.signal });
await approve("Go?", { signal: optional.signal });

(await approve("Go?", { arguments: { cents: 1 } })) satisfies Grant<{ cents: number }>;
(await ask("Which?", { choices: ["eu", "us"] })).option satisfies "eu" | "us" | null;
// @ts-expect-error Times are in milliseconds, and say so.
await ask("Which?", { timeout: 5 });

export const reasonOf = (error: unknown) => (error instanceof Denied ? error.reason : null);
export const person = connect({ url: "https://hub.example.com" });
