// With no argument, prints a schema as zod generates it. Given an answer, prints what zod makes of it.
import { createRequire } from "node:module";

const { z } = createRequire(new URL("../../client-js/tests/sdks/", import.meta.url))("zod");

const Trip = z.object({
  cabin: z.enum(["economy", "first"]),
  leaves: z.iso.datetime(),
  wake: z.iso.time(),
  board: z.iso.time({ precision: -1 }),
  stay: z.iso.duration(),
  contact: z.email().describe("Who gets the ticket").nullable(),
  seat: z.tuple([z.int(), z.string().optional()]),
  bags: z.record(z.enum(["hand", "hold"]), z.int().min(0)),
  pay: z.discriminatedUnion("by", [
    z.object({ by: z.literal("card"), last: z.string().length(4) }),
    z.object({ by: z.literal("invoice"), days: z.int().max(60) }),
  ]),
  code: z.union([z.int(), z.string()]),
  terms: z.literal(true),
  nights: z.int().default(2),
  remark: z.string().nullish(),
  get onward() {
    return Trip.optional();
  },
});

const [answer] = process.argv.slice(2);
console.log(JSON.stringify(answer ? Trip.parse(JSON.parse(answer)) : z.toJSONSchema(Trip, { io: "input" })));
