// Serves each row of the table at /NAME, and writes a config with an entry for each: server.mjs PORT CONFIG
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { table } from "./table.mjs";

const [port, configPath] = process.argv.slice(2);

function correctOutcome(method) {
  switch (method) {
    case "initialize": {
      const serverInfo = { name: "sloppy", version: "1" };
      return { result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } };
    }
    case "ping":
      return { result: {} };
    case "tools/list":
      return { result: { tools: [{ name: "hello", inputSchema: { type: "object" } }] } };
    case "tools/call":
      return { result: { content: [{ type: "text", text: "fine" }] } };
    default:
      return { error: { code: -32601, message: "method not found" } };
  }
}

async function correctExchange(request) {
  const exchange = { verb: request.method, headers: request.headers, replyHeaders: {}, status: 405 };
  if (request.method !== "POST") return exchange;
  const { id, method, params } = JSON.parse(await text(request));
  if (id === undefined) return { ...exchange, method, params, status: 202 };
  const reply = { jsonrpc: "2.0", id, ...correctOutcome(method) };
  return { ...exchange, method, params, reply, status: 200, replyHeaders: { "Content-Type": "application/json" } };
}

async function serve(request, response) {
  const spoil = table[request.url.slice(1)];
  if (!spoil) return response.writeHead(404).end();
  const exchange = await correctExchange(request);
  spoil(exchange);
  if (exchange.hangUp) {
    response.destroy();
  } else if (!exchange.hang) {
    response.writeHead(exchange.status, exchange.replyHeaders).end(exchange.body ?? JSON.stringify(exchange.reply));
  }
}

const entryOf = (name) => ({ url: `http://127.0.0.1:${port}/${name}`, transport: "streamable-http" });
const servers = Object.fromEntries(Object.keys(table).map((name) => [name, entryOf(name)]));
writeFileSync(configPath, JSON.stringify({ mcp: { servers } }));
createServer(serve).listen(port, "127.0.0.1");
