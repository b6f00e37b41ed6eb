// server-everything over HTTP, on loopback and behind a credential. It prints its address.
import { randomUUID } from "node:crypto";
import http from "node:http";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";

const sessions = new Map();

async function newSession() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await createServer().server.connect(transport);
  return transport;
}

const server = http.createServer(async (request, response) => {
  if (request.headers.authorization !== `Bearer ${process.env.UPSTREAM_SECRET}`) {
    return response.writeHead(401).end();
  }
  const id = request.headers["mcp-session-id"];
  const transport = id ? sessions.get(id) : await newSession();
  return transport ? transport.handleRequest(request, response) : response.writeHead(404).end();
});
server.listen(Number(process.argv[2] ?? 0), "127.0.0.1", () => {
  console.log(`serving at http://127.0.0.1:${server.address().port}/mcp`);
});
