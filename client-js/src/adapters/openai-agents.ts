// Approvals for the function tools of the OpenAI Agents SDK. A gated tool waits for its approval inside `execute`.
import {
  RunContext,
  tool,
  type FunctionTool,
  type ToolExecuteArgument,
  type ToolInputParameters,
  type ToolOptions,
  type ToolOutputSchema,
  type UnknownContext,
} from "@openai/agents";
import { checkGate, type Gate } from "../agents/gates.js";
import { perform } from "../agents/results.js";
import { stringifyJson } from "../json.js";
import { endsTheRun } from "./model-text.js";
import { approveCall, ToolNotRun, type FrameworkTool } from "./tool-calls.js";

// The SDK does not export its default `errorFunction`.
const TOOL_FAILED = "An error occurred while running the tool. Please try again.";

type ToolCall<Context> = { toolCallId: string | undefined; context: Context };
type AnyOptions = Extract<ToolOptions<undefined>, { strict?: true }>;

export type ToolGate<Args, Context = UnknownContext> = Gate<
  // The SDK gives no type to the arguments of a tool that has a JSON Schema.
  unknown extends Args ? Record<string, unknown> : Args,
  keyof (unknown extends Args ? Record<string, unknown> : Args),
  ToolCall<Context>
>;

/** The SDK's `tool`, for one that runs only once a person or the policy has approved the call. */
export function gatedTool<
  Parameters extends ToolInputParameters = undefined,
  Context = UnknownContext,
  Output extends ToolOutputSchema | undefined = undefined,
>(
  options: ToolOptions<Parameters, Context, Output>,
  gate?: ToolGate<ToolExecuteArgument<NoInfer<Parameters>>, NoInfer<Context>>,
): FunctionTool<Context, Parameters, unknown>;

export function gatedTool(given: object, givenGate: object = {}): unknown {
  const options = given as AnyOptions;
  const gate = givenGate as ToolGate<unknown>;
  checkGate(gate);
  const described = describe(options);
  // Neither a note nor a refusal would fit the schema of a tool's output.
  const takesText = options.outputSchema === undefined;

  const execute: AnyOptions["execute"] = async (input: unknown, runContext, details) => {
    const call = { toolCallId: details?.toolCall?.callId, context: runContext?.context };
    let approved;
    try {
      approved = await approveCall(described, gate, input as Record<string, unknown>, call, details?.signal);
    } catch (error) {
      if (error instanceof ToolNotRun && takesText) return error.message;
      throw error;
    }
    const { args, spent, note } = approved;
    const result = await perform(spent, () => options.execute(args as never, runContext, details));
    return note && takesText ? withNote(result, note) : result;
  };

  const handle = options.errorFunction === undefined && takesText ? () => TOOL_FAILED : options.errorFunction;
  const errorFunction: AnyOptions["errorFunction"] =
    handle &&
    ((runContext, error, details) => {
      if (endsTheRun(error)) throw error;
      return handle(runContext, error, details);
    });

  return tool({ ...options, name: described.name, execute, errorFunction });
}

/** The SDK keeps its parser to itself, so an edit is read by a second tool that returns its input. */
function describe({ name, execute, description, parameters, strict }: AnyOptions): FrameworkTool {
  const echo = tool({
    name: name || execute.name,
    description,
    parameters,
    strict,
    execute: (input) => input,
    errorFunction: null,
  });
  return {
    name: echo.name,
    jsonSchema: () => parsedSchemaOf(parameters) ?? echo.parameters,
    validate: (input) => echo.invoke(new RunContext(), stringifyJson(input)),
  };
}

/** The SDK's schema is the model's: it requires an optional argument, as a null that parsing removes. */
function parsedSchemaOf(parameters: unknown): unknown {
  try {
    return Object(parameters)["~standard"]?.jsonSchema?.output({ target: "draft-07" });
  } catch {
    return undefined; // JSON Schema cannot describe what a transform returns.
  }
}

function withNote(result: unknown, note: string): unknown {
  const parts = [result].flat();
  if (parts.length && parts.every(isOutputPart)) return [{ type: "text", text: note }, ...parts];
  return typeof result === "string" ? `${note}\n\n${result}` : { note, result };
}

function isOutputPart(part: unknown): boolean {
  const { type } = Object(part);
  return ["text", "image", "file"].includes(type) && type in Object(part);
}
