// An agent of the OpenAI Agents SDK with a scripted model, for tests/client/js/test_adapters.py.
import { Agent, run, RunState, setTracingDisabled } from "@openai/agents";
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents/testing";
import { gatedTool } from "holdhub-client/openai-agents";
import { z } from "zod";
import { failed, say, signal } from "../program.mjs";
import { gate, parameters, refund, scenario, steps } from "./scenario.mjs";

setTracingDisabled(true);

function parsed(text) {
  return text.startsWith("{") ? JSON.parse(text) : text;
}

const script = [...steps, [], []].map((calls, step) =>
  modelResponder(({ request: { input } }) => {
    const results = input.slice(input.findLastIndex(({ type }) => type !== "function_call_result") + 1);
    if (results.length) say({ told: results.map(({ output }) => parsed(output.text)) });
    if (!calls.length) return [assistantMessage("Done.")];
    return calls.map((args, index) => functionCall("refund", args, { callId: `call-${step}-${index}` }));
  }),
);

const outputSchema = scenario.outputSchema && z.object({ refunded: z.number() });
const key = scenario.keyed ? (_, call) => call.toolCallId : undefined;
const tool = gatedTool(
  {
    description: "Refunds an order.",
    parameters,
    execute: refund,
    outputSchema,
    needsApproval: scenario.saved,
  },
  { ...gate, key },
);
const agent = new Agent({ name: "Support", model: new ScriptedModel(script), tools: [tool] });

async function resume(saved) {
  const state = await RunState.fromString(agent, saved);
  for (const call of state.getInterruptions()) state.approve(call);
  await run(agent, state);
}

try {
  const result = await run(agent, "Refund it.", { signal, stream: scenario.stream, maxTurns: 20 });
  await result.completed;
  if (scenario.saved) {
    const saved = result.state.toString();
    await resume(saved);
    await resume(saved);
  }
} catch (error) {
  failed(error.error ?? error);
}
