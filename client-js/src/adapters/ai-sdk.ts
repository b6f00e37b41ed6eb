// Approvals for the tools of the Vercel AI SDK. A gated tool waits for its approval inside `execute`.
import { asSchema, type InferToolInput, type Tool, type ToolSet } from "ai";
import { checkGate, type Gate } from "../agents/gates.js";
import { perform, performStream } from "../agents/results.js";
import { endsTheRun } from "./model-text.js";
import { approveCall, type FrameworkTool } from "./tool-calls.js";

/** The second argument of `execute`, with `toolCallId`, `messages` and the context. */
type ToolCall = Parameters<NonNullable<Tool["execute"]>>[1];
type ModelOutput = Awaited<ReturnType<NonNullable<Tool["toModelOutput"]>>>;

export type ToolGate<Args> = Gate<Args, keyof Args, ToolCall>;

/** The same tools, of which those with a gate run only once a person or the policy has approved the call. */
export function gatedTools<Tools extends ToolSet>(
  tools: Tools,
  gates: { [Name in keyof NoInfer<Tools>]?: ToolGate<InferToolInput<NoInfer<Tools>[Name]>> },
): Tools {
  const gated = Object.entries(gates).map(([name, gate]) => {
    if (!Object.hasOwn(tools, name)) throw new TypeError(`There is a gate for "${name}", but no such tool.`);
    if (!gate) throw new TypeError(`The gate for "${name}" is ${gate}. Give its options, or {}.`);
    return [name, withGate(name, tools[name] as Tool, gate)];
  });
  return { ...tools, ...Object.fromEntries(gated) };
}

/**
 * For `stopWhen`. The SDK hands every error of a tool to the model and goes on. This ends the run after one
 * that its next call would meet too: a cap, a stop, or a hub that cannot be reached.
 */
export function hubFailed({ steps }: { steps: readonly { content: readonly object[] }[] }): boolean {
  return steps.at(-1)?.content.some((part) => "error" in part && endsTheRun(part.error)) ?? false;
}

function withGate(name: string, tool: Tool, gate: ToolGate<object>): Tool {
  checkGate(gate);
  const execute = tool.execute?.bind(tool);
  if (!execute) throw new TypeError(`${name} has no execute function, so it runs where no gate can stop it.`);
  const described = describe(name, tool);
  // By the call's input, which the SDK also hands to `toModelOutput`. A model may use a call's id twice.
  const notes = new WeakMap<object, string>();

  async function approved(input: object, call: ToolCall) {
    const { args, spent, note } = await approveCall(described, gate, input, call, call.abortSignal);
    if (note) notes.set(input, note);
    return { spent, run: () => execute!(args, call) };
  }

  async function returning(input: object, call: ToolCall) {
    const { spent, run } = await approved(input, call);
    return perform(spent, () => finalResult(run()));
  }

  async function* streaming(input: object, call: ToolCall) {
    const { spent, run } = await approved(input, call);
    yield* performStream(spent, run);
  }

  const toModelOutput: Tool["toModelOutput"] = async (result) => {
    const output = (await tool.toModelOutput?.(result)) ?? defaultOutput(result.output);
    const note = notes.get(result.input);
    return note ? withNote(output, note) : output;
  };

  const streams = Object.prototype.toString.call(tool.execute) === "[object AsyncGeneratorFunction]";
  return {
    ...tool,
    execute: streams ? streaming : returning,
    ...(gate.editable && { toModelOutput }),
  } as Tool;
}

function describe(name: string, tool: Tool): FrameworkTool {
  return {
    name,
    jsonSchema: () => asSchema(tool.inputSchema).jsonSchema,
    async validate(input) {
      const result = await asSchema(tool.inputSchema).validate?.(input);
      if (result && !result.success) throw result.error;
      return result ? result.value : input;
    },
  };
}

/** Only a generator function shows before it is called that it streams. Of any other, the last part counts. */
async function finalResult(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result;
  let last;
  for await (const part of result as AsyncIterable<unknown>) last = part;
  return last;
}

/** As the SDK does for a tool that has no `toModelOutput`. */
function defaultOutput(output: unknown): ModelOutput {
  if (typeof output === "string") return { type: "text", value: output };
  return { type: "json", value: JSON.parse(JSON.stringify(output) ?? "null") };
}

function withNote(output: ModelOutput, note: string): ModelOutput {
  switch (output.type) {
    case "text":
    case "error-text":
      return { ...output, value: `${note}\n\n${output.value}` };
    case "json":
    case "error-json":
      return { ...output, value: { note, result: output.value } };
    case "content":
      return { ...output, value: [{ type: "text", text: note }, ...output.value] };
    default:
      return output;
  }
}
