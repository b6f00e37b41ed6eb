// What the two SDKs' agents share. `steps` has the calls of `refund` that the model makes in each of its steps.
import { z } from "zod";
import { hub, say } from "../program.mjs";

export const { steps, gate: given, ...scenario } = JSON.parse(process.argv[2]);

export const gate = { title: ({ order }) => `Refund ${order}?`, hide: ["card", "pin"], hub, ...given };

const usual = z.object({
  order: z.string().trim(),
  cents: z
    .number()
    .positive()
    .refine((cents) => cents !== 666),
  card: z.string(),
  pin: z.string().optional(),
  note: z.string().optional(),
});

const unusual = {
  union: z.union([usual.extend({ card: z.string().default("4242") }), z.object({ credit: z.number() })]),
  pattern: usual.extend({ order: z.string().regex(/^[\w-.]+$/) }), // The hub does not read this pattern.
};

export const parameters = unusual[scenario.parameters] ?? usual;

export function refund(ran) {
  say({ ran });
  if (ran.order === "broken") throw new RangeError("secret");
  return { refunded: ran.cents };
}
