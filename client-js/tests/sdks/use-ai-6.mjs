// With `node --import`, this makes "ai" mean version 6, for the adapter too.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export const resolve = (specifier, context, next) => next(specifier.replace(/^ai(?=\/|$)/, "ai-6"), context);
