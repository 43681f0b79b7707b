// Tries each server with the TypeScript SDK and through the controller, and prints both outcomes beside
// those of the Python SDK: compare.mjs CONFIG PYTHON-OUTCOMES
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const timeout = 10_000;
const [config, python] = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, "utf8")));

async function connect(url, headers) {
  const client = new Client({ name: "sloppy", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }), { timeout });
  return client;
}

// useTool throws unless a tool is listed exactly once and answers as it should.
async function useTool(client, name) {
  const { tools } = await client.listTools({}, { timeout });
  assert.equal(tools.filter((tool) => tool.name === name).length, 1, `${name} is not listed once`);
  const { content } = await client.callTool({ name, arguments: {} }, undefined, { timeout });
  assert.equal(content[0].text, "fine");
}

async function useDirectly(url) {
  const client = await connect(url);
  await useTool(client, "hello").finally(() => client.close());
}

// The agent's side is plain JSON-RPC, so that only the controller's dealings with the server are judged.
async function askController(method, params) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const response = await fetch(new URL("/mcp", process.env.CONTROLLER_URL), {
    method: "POST",
    headers: {
      Authorization: `Bearer ${process.env.OPENCLAW_GATEWAY_TOKEN}`,
      Accept: "application/json, text/event-stream",
      "Content-Type": "application/json",
      "Mcp-Protocol-Version": "2026-07-28",
      "Mcp-Method": method,
      ...(params.name && { "Mcp-Name": params.name }),
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } }),
  });
  const { result, error } = await response.json();
  assert.ok(result, error?.message);
  return result;
}

const controller = {
  listTools: (params) => askController("tools/list", params),
  callTool: (params) => askController("tools/call", params),
};

// failureOf returns the message of a promise's error, or "" if it succeeds.
const failureOf = (promise) => promise.then(() => "", (error) => error.message);

async function compare([name, { url }]) {
  const byTypeScript = !(await failureOf(useDirectly(url)));
  const byPython = python.includes(name);
  const failure = await failureOf(useTool(controller, `${name}__hello`));
  return { name, byTypeScript, byPython, failure };
}

const rows = await Promise.all(Object.entries(config.mcp.servers).map(compare));
const mark = (worked) => (worked ? "works" : "fails").padEnd(12);
console.log(`${"SERVER".padEnd(26)}TYPESCRIPT  PYTHON      CONTROLLER`);
for (const row of rows) {
  console.log(row.name.padEnd(26) + mark(row.byTypeScript) + mark(row.byPython) + mark(!row.failure).trim());
}

const correct = rows.find((row) => row.name === "correct");
assert.ok(correct.byTypeScript && correct.byPython, "an official client cannot use the correct server");
const behind = rows.filter((row) => row.failure && (row.byTypeScript || row.byPython));
for (const row of behind) console.error(`${row.name}: ${row.failure}`);
process.exit(behind.length > 0 ? 1 : 0);
