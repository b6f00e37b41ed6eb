// What the adapters share: taking one call of a framework's tool as far as its spent approval.
import { obtain, refusedEdit, type Grant } from "../agents/approve.js";
import { among, captured, shown, type Arguments } from "../agents/arguments.js";
import { isCombined, schemaOfTool } from "../agents/edit-schemas.js";
import { isObject, same, type JsonObject } from "../agents/exact.js";
import { filledIn, type Gate } from "../agents/gates.js";
import type { Spent } from "../agents/results.js";
import { NotConfigured } from "../errors.js";
import { editNote, isForTheModel, refusalText } from "./model-text.js";

export type FrameworkTool = {
  name: string;
  jsonSchema(): unknown;
  /** The framework's own reading of a model's arguments. It throws if they are not valid. */
  validate(input: Record<string, unknown>): Promise<unknown>;
};

/** Its message is for the model, and its cause is the `HubError`. */
export class ToolNotRun extends Error {
  override name = "ToolNotRun";
}

/** `note` tells the model of an edit. */
export type ApprovedCall<Args> = { args: Args; spent: Spent; note?: string };

/** `input` is what the framework has validated, so that the person sees what the tool will get. */
export async function approveCall<Args, Call>(
  tool: FrameworkTool,
  gate: Gate<Args, keyof Args, Call>,
  input: Args,
  call: Call,
  signal: AbortSignal | undefined,
): Promise<ApprovedCall<Args>> {
  try {
    const given = captured(input, gate.hide);
    const { title, ...terms } = filledIn(gate, tool.name, given, call);
    if (gate.hide?.length) checkHidden(tool.name, given, await schemaOf(tool));
    const toolSchema = gate.editable && !gate.schema ? schemaOfTool(given, await schemaOf(tool)) : undefined;

    const options = { ...terms, toolSchema, signal };
    const { grant, spent } = await obtain<Record<string, unknown>>(title, given, options);
    if (!grant.edited) return { args: grant.arguments as Args, spent };
    const approved = shown(captured(grant.arguments, given.hide).visible);
    const args = { ...(await validatedEdit(tool, given, approved, grant, spent)), ...given.secrets };
    return { args: args as Args, spent, note: editNote(grant, shown(given.visible), approved) };
  } catch (error) {
    throw isForTheModel(error) ? new ToolNotRun(refusalText(error), { cause: error }) : error;
  }
}

async function schemaOf(tool: FrameworkTool): Promise<JsonObject> {
  return JSON.parse(JSON.stringify(await tool.jsonSchema()));
}

/** A misspelt name would send the secret that it was meant to hide. */
function checkHidden(tool: string, { hide, secrets }: Arguments, schema: JsonObject) {
  const open = schema.additionalProperties || schema.patternProperties || isCombined(schema);
  if (!isObject(schema.properties) || open) return;
  const names = Object.keys({ ...schema.properties, ...secrets });
  const unknown = hide.find((name) => !among(name, names));
  if (unknown) throw new NotConfigured(`hide names "${unknown}", which is not an argument of ${tool}.`);
}

/** A JSON Schema lacks the checks that are written in code, and the tool relies on those too. */
async function validatedEdit(
  tool: FrameworkTool,
  { hide, secrets }: Arguments,
  approved: JsonObject,
  { by }: Grant<object>,
  spent: Spent,
) {
  let valid;
  try {
    valid = captured(await tool.validate({ ...approved, ...secrets }), hide).visible;
  } catch {
    // The validator's own message may quote a hidden value.
    throw await refusedEdit(spent, by, "It fails the tool's validation.");
  }
  if (same(shown(valid), approved)) return valid;
  throw await refusedEdit(spent, by, "The tool's validation would change it.");
}
