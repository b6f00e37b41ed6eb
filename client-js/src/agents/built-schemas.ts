// Raising an item whose schema for edits the client built. Such a schema never keeps a call from its item.
import { Conflict, InvalidInput, TooLarge } from "../errors.js";
import { EditSchemaDocument } from "../generated.js";
import { JsonText } from "../json.js";
import type { Arguments } from "./arguments.js";
import { schemaOfValues } from "./edit-schemas.js";
import { raiseAndRedeem, type Execution } from "./item-writes.js";
import type { Item } from "./items.js";
import { send } from "./retries.js";
import { within, type Caller } from "./settings.js";

/** `raiseAndRedeem`. It may replace the schema in `execution.input`, which an abort sends again. */
export async function raiseWithBuiltSchema(
  caller: Caller,
  execution: Execution,
  call: Arguments,
): Promise<Item> {
  function raiseWith(schema: unknown) {
    execution.input.schema = schema;
    return raiseAndRedeem(caller, execution);
  }

  try {
    return await raiseAndRedeem(caller, execution).catch((error: unknown) => {
      // A tool's schema may be too large, or have a pattern that only JavaScript reads.
      const refused = error instanceof InvalidInput || error instanceof TooLarge;
      if (refused && error.message.startsWith("schema")) return raiseWith(schemaOfValues(call));
      throw error;
    });
  } catch (error) {
    if (!(error instanceof Conflict) || String(error.details.fields) !== "schema") throw error;
    // The tool or the client was upgraded during a keyed call's wait. The item keeps its own schema.
    const id = String(error.details.itemId);
    const { actionItem } = await send(within(caller, execution.deadline.leftMs), EditSchemaDocument, { id });
    return raiseWith(new JsonText(actionItem.schemaText ?? "null"));
  }
}
