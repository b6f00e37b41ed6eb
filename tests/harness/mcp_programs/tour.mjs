// Uses all of server-everything with the official TypeScript client, and prints what it saw as JSON.
// Its argument is JSON too: {"command", "args", "env"}, or {"url", "headers"}.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { InMemoryTaskStore } from "@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const target = JSON.parse(process.argv[2]);
const seen = { errors: [] };
const client = new Client(
  { name: "tour", version: "1" },
  {
    capabilities: {
      roots: { listChanged: true },
      sampling: {},
      elicitation: { form: {}, url: {} },
      tasks: { requests: { sampling: { createMessage: {} }, elicitation: { create: {} } } },
    },
    taskStore: new InMemoryTaskStore(),
  },
);
client.onerror = (error) => seen.errors.push(error.message);

/** Answers the server's request, as a task of the client's if it asks for one. */
const answering = (result) => async (request, extra) => {
  if (!request.params.task) return result;
  const task = await extra.taskStore.createTask({ ttl: 60000 });
  await extra.taskStore.storeTaskResult(task.taskId, "completed", result);
  return { task };
};
const sampled = { role: "assistant", model: "none", content: { type: "text", text: "Sampled." } };
client.setRequestHandler(types.CreateMessageRequestSchema, answering(sampled));
client.setRequestHandler(types.ElicitRequestSchema, answering({ action: "decline" }));
client.setRequestHandler(types.ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///tour" }] }));

const next = (schema, wanted = () => true) =>
  new Promise((resolve) => client.setNotificationHandler(schema, (each) => wanted(each) && resolve(each)));
const outcome = (promise) => promise.catch(({ code, message, data }) => ({ code, message, data }));
const call = (name, given, options) => outcome(client.callTool({ name, arguments: given }, undefined, options));

async function asTask(name, given) {
  let last;
  for await (last of client.experimental.tasks.callToolStream({ name, arguments: given }, undefined, { task: {} }));
  return last.error?.message ?? last.result;
}

await client.connect(
  target.url
    ? new StreamableHTTPClientTransport(new URL(target.url), { requestInit: { headers: target.headers } })
    : new StdioClientTransport(target),
);
seen.server = [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()];
await client.ping();
seen.tools = await client.listTools();

const slow = Promise.all([
  asTask("simulate-research-query", { topic: "python", ambiguous: true }),
  call("trigger-sampling-request-async", { prompt: "Hello" }),
  call("trigger-elicitation-request-async", {}),
]);
const listChanged = next(types.ResourceListChangedNotificationSchema);
const link = { url: "https://example.com/", elicitationId: "one" };
seen.calls = [];
for (const [name, given] of [
  ["echo", { message: "größe \u0000 🙂" }],
  ["get-sum", { a: 0.1, b: 1e21 }],
  ["get-sum", { a: "one" }],
  ["no-such-tool", undefined],
  ["get-annotated-message", { messageType: "error", includeImage: true }],
  ["get-resource-links", { count: 2 }],
  ["get-resource-reference", { resourceType: "Text", resourceId: 2 }],
  ["get-structured-content", { location: "Chicago" }],
  ["get-tiny-image", {}],
  ["get-roots-list", {}],
  ["gzip-file-as-resource", { name: "a.gz", data: "data:text/plain,abc" }],
  ["trigger-sampling-request", { prompt: "Hello" }],
  ["trigger-elicitation-request", {}],
  ["trigger-url-elicitation", link],
  ["trigger-url-elicitation", { ...link, errorPath: true }],
]) {
  seen.calls.push(await call(name, given));
}
seen.listChanged = await listChanged;

// The client can miss progress that arrives together with the result, so only the first is compared.
const progress = [];
const onprogress = (each) => progress.push(each);
seen.long = await call("trigger-long-running-operation", { duration: 0.9, steps: 3 }, { onprogress });
seen.progress = progress[0];
seen.errors = seen.errors.filter((message) => !message.includes("progress notification"));

seen.resources = [await client.listResources(), await client.listResourceTemplates()];
const { uri } = seen.resources[0].resources[0];
seen.read = [
  await client.readResource({ uri }),
  await client.readResource({ uri: "demo://resource/session/a.gz" }),
  await outcome(client.readResource({ uri: "demo://nothing" })),
];
const updated = next(types.ResourceUpdatedNotificationSchema);
const logged = next(types.LoggingMessageNotificationSchema, ({ params }) => params.data.includes("Subscribe"));
await client.setLoggingLevel("debug");
await client.subscribeResource({ uri });
await call("toggle-subscriber-updates", {});
seen.updates = [await updated, (await logged).params.level];
await call("toggle-subscriber-updates", {});

seen.prompts = [
  await client.listPrompts(),
  await client.getPrompt({ name: "args-prompt", arguments: { city: "Zürich" } }),
  await client.complete({
    ref: { type: "ref/prompt", name: "completable-prompt" },
    argument: { name: "department", value: "E" },
  }),
];
seen.slow = await slow;
const json = JSON.stringify(seen);
await client.transport.terminateSession?.();
await client.close();
process.stdout.write(json, () => process.exit());
