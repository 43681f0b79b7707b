// Acts as a host of MCP Apps, and compares what it gets through the controller with what it gets directly.
// The controller runs the example twice, as "one" and "two", and its agent "narrow" may use only the first.
import assert from "node:assert/strict";

import { Client, InMemoryTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { App } from "@modelcontextprotocol/ext-apps";
import { AppBridge, getToolUiResourceUri, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";

const EXTENSION = "io.modelcontextprotocol/ui";
const TOOL = "get-time";
const info = { name: "host", version: "1" };
const { CONTROLLER_URL, OPENCLAW_BIN, OPENCLAW_GATEWAY_TOKEN } = process.env;

function overStdio(command, ...args) {
  return new StdioClientTransport({ command, args, env: process.env });
}

function overHTTP(path) {
  const requestInit = { headers: { Authorization: `Bearer ${OPENCLAW_GATEWAY_TOKEN}` } };
  return new StreamableHTTPClientTransport(new URL(path, CONTROLLER_URL), { requestInit });
}

async function withHost(transport, mode, use) {
  const capabilities = { extensions: { [EXTENSION]: { mimeTypes: [RESOURCE_MIME_TYPE] } } };
  const client = new Client(info, { capabilities, versionNegotiation: { mode } });
  await client.connect(transport);
  try {
    return await use(client);
  } finally {
    await client.close();
  }
}

// contentOf returns a result's content without the time, which differs from call to call.
function contentOf(result) {
  return JSON.stringify(result.content).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/, "TIME");
}

// show does what a host does to show a tool's result.
async function show(client, name) {
  const { tools } = await client.listTools();
  const tool = tools.find((listed) => listed.name === name);
  const uri = getToolUiResourceUri(tool);
  assert.equal(tool._meta["ui/resourceUri"], uri);
  const { contents } = await client.readResource({ uri });
  const { resources } = await client.listResources();
  assert.ok(resources.some((resource) => resource.uri === uri));
  return { tool, uri, contents, content: contentOf(await client.callTool({ name, arguments: {} })) };
}

// callFromApp calls the tool as the example's view does: by the server's own name, through the SDK's bridge.
async function callFromApp(client) {
  const [appSide, hostSide] = InMemoryTransport.createLinkedPair();
  const app = new App(info, {}, { autoResize: false });
  await new AppBridge(client, info, { serverTools: {} }).connect(hostSide);
  await app.connect(appSide);
  try {
    return contentOf(await app.callServerTool({ name: TOOL, arguments: {} }));
  } finally {
    await app.close();
  }
}

async function checkAlone(client) {
  assert.deepEqual(await show(client, TOOL), direct);
  assert.equal(await callFromApp(client), direct.content);
}

async function checkPooled(client, server) {
  assert.ok(client.getServerCapabilities().extensions[EXTENSION]);
  const { uri, contents, content } = await show(client, `${server}__${TOOL}`);
  assert.ok(uri.includes(`/${server}/`), uri);
  assert.deepEqual(contents, [{ ...direct.contents[0], uri }]);
  assert.equal(content, direct.content);
}

async function checkWholePool(client) {
  await checkPooled(client, "one");
  await checkPooled(client, "two");
  await assert.rejects(callFromApp(client), /ambiguous/);
}

async function checkNarrowPool(client) {
  await checkPooled(client, "one");
  assert.equal(await callFromApp(client), direct.content);
}

// The SDK logs every message of an app at this level.
console.debug = () => {};

const example = overStdio(process.execPath, process.argv[2], "--stdio");
const direct = await withHost(example, "legacy", (client) => show(client, TOOL));
assert.match(direct.content, /TIME/);

const routes = [
  ["/mcp/one", checkAlone],
  ["/mcp", checkWholePool],
  ["/mcp?agent=narrow", checkNarrowPool],
  ["mcp proxy one", checkAlone],
  ["mcp proxy", checkWholePool],
  ["mcp proxy --agent narrow", checkNarrowPool],
];
for (const [era, mode] of Object.entries({ legacy: "legacy", modern: { pin: "2026-07-28" } })) {
  for (const [route, check] of routes) {
    const transport = route.startsWith("/") ? overHTTP(route) : overStdio(OPENCLAW_BIN, ...route.split(" "));
    await withHost(transport, mode, check);
    console.log(`ok  ${era} host on ${route}`);
  }
}
