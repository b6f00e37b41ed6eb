// An agent of the Vercel AI SDK with a mock model, for tests/client/js/test_adapters.py.
import { generateText, simulateReadableStream, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { gatedTools, hubFailed } from "holdhub-client/ai-sdk";
import { failed, say, signal } from "../program.mjs";
import { gate, parameters, refund, scenario, steps } from "./scenario.mjs";

const usage = { inputTokens: {}, outputTokens: {} };
const script = [...steps, []];

function respond({ prompt }) {
  const { role, content: results } = prompt.at(-1);
  if (role === "tool") say({ told: results.map(({ output }) => output.value) });
  const content = script.shift().map((input, index) => ({
    type: "tool-call",
    toolCallId: `call-${index}`,
    toolName: "refund",
    input: JSON.stringify(input),
  }));
  return { content, finishReason: { unified: content.length ? "tool-calls" : "stop" }, usage, warnings: [] };
}

const model = new MockLanguageModelV3({
  doGenerate: async (request) => respond(request),
  async doStream(request) {
    const { content, finishReason } = respond(request);
    return {
      stream: simulateReadableStream({ chunks: [...content, { type: "finish", finishReason, usage }] }),
    };
  },
});

async function* refundInParts(input) {
  yield "Started.";
  yield refund(input);
}

const execute =
  { generator: refundInParts, iterable: (input) => refundInParts(input) }[scenario.tool] ?? refund;
const key = scenario.keyed ? (_, call) => call.toolCallId : undefined;
const options = {
  model,
  prompt: "Refund it.",
  tools: gatedTools({ refund: tool({ inputSchema: parameters, execute }) }, { refund: { ...gate, key } }),
  stopWhen: [stepCountIs(20), hubFailed],
  abortSignal: signal,
};

try {
  const result = scenario.stream ? streamText(options) : await generateText(options);
  for await (const part of scenario.stream ? result.fullStream : [])
    if (part.preliminary) say({ part: part.output });
  const ending = (await result.steps).at(-1).content.find((part) => part.type === "tool-error");
  if (ending) failed(ending.error);
} catch (error) {
  failed(error);
}
