// What the compiler must accept and refuse of the adapters, once installed. It is never run.
import { generateText, tool, type LanguageModel } from "ai";
import { gatedTools } from "holdhub-client/ai-sdk";
import { gatedTool } from "holdhub-client/openai-agents";
import { z } from "zod";

declare const model: LanguageModel;
const parameters = z.object({ cents: z.number(), card: z.string() });

const refund = tool({ inputSchema: parameters, execute: ({ cents }) => cents });
const tools = gatedTools(
  { refund },
  { refund: { key: ({ cents }, call) => call.toolCallId + cents.toFixed() } },
);
(await generateText({ model, tools, prompt: "" })).staticToolResults[0]?.output satisfies number | undefined;
// @ts-expect-error There is no such tool.
gatedTools({ refund }, { refnud: {} });
// @ts-expect-error There is no such argument.
gatedTools({ refund }, { refund: { hide: ["crad"] } });

const described = { name: "refund", description: "", parameters };
gatedTool(
  { ...described, execute: ({ cents }) => cents.toFixed() },
  { title: ({ cents }) => cents.toFixed() },
);
// @ts-expect-error There is no such argument.
gatedTool({ ...described, execute: () => "" }, { hide: ["crad"] });
