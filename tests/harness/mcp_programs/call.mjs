// Calls one tool with version 2 of the official TypeScript client, again for as long as it is told to,
// and prints the results as JSON. Its arguments are a target as for tour.mjs, and the call.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [target, call] = process.argv.slice(2).map((text) => JSON.parse(text));
const client = new Client({ name: "call", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(
  target.url
    ? new StreamableHTTPClientTransport(new URL(target.url), { requestInit: { headers: target.headers } })
    : new StdioClientTransport(target),
);
await client.listTools();
let result;
do {
  result = await client.callTool(call);
  console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), ...result }));
} while (result.content[0].text.startsWith("Still waiting"));
await client.close();
