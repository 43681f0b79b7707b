// The checks of definitions.sh.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { good, hidden, mended, patterns } from "./items.mjs";

const { CONTROLLER_URL, OPENCLAW_BIN, OPENCLAW_GATEWAY_TOKEN } = process.env;
const clients = [];
after(() => Promise.all(clients.map((client) => client.close())));

// The validator warns of each format that it does not know.
console.warn = () => {};

async function connect(transport) {
  const client = new Client({ name: "interop", version: "1" });
  await client.connect(transport);
  clients.push(client);
  return client;
}

// The SDK decodes leniently, so the bytes of each reply are checked here, as a stricter client would.
async function strictFetch(url, init) {
  const response = await fetch(url, init);
  if (init.method === "POST") {
    const body = new TextDecoder("utf-8", { fatal: true }).decode(await response.clone().arrayBuffer());
    assert.doesNotMatch(body, /\\ud[89a-f]/i, "the servers escape only lone surrogates");
  }
  return response;
}

const requestInit = { headers: { Authorization: `Bearer ${OPENCLAW_GATEWAY_TOKEN}` } };
const url = new URL("/mcp", CONTROLLER_URL);
const pool = await connect(new StreamableHTTPClientTransport(url, { requestInit, fetch: strictFetch }));
const { tools } = await pool.listTools();
const find = (name) => tools.find((tool) => tool.name === name);
const run = (...args) => execFileSync(OPENCLAW_BIN, args, { encoding: "utf8" });
const statusOf = (name) => JSON.parse(run("mcp", "status", "--json")).servers.find((server) => server.name === name);

test("the healthy server's tools are listed as they came", () => {
  for (const tool of good.tools) {
    const name = `good__${tool.name}`;
    assert.deepEqual(find(name), { ...tool, name });
  }
});

test("nothing of a healthy or a reference server is mended or hidden", () => {
  for (const name of ["good", "everything", "files", "memory"]) {
    const { tools: count, hiddenTools, notices = [] } = statusOf(name);
    assert.ok(count > 0, name);
    assert.deepEqual([...hiddenTools, ...notices.filter((notice) => /mended|hidden/.test(notice))], [], name);
  }
});

test("each mended tool can be called", async () => {
  const mutants = tools.filter((tool) => tool.name.startsWith("mutants__m"));
  assert.ok(mutants.length > 350, `only ${mutants.length} mutants are listed`);
  for (const { name } of mended) {
    assert.ok(find(`bad__${name}`), name);
    assert.deepEqual((await pool.callTool({ name: `bad__${name}`, arguments: {} })).structuredContent, {}, name);
  }
  for (const { name } of mutants) {
    // A mutation may leave a schema that compiles, but that the server's own result does not satisfy.
    await pool.callTool({ name, arguments: {} }).catch((error) => assert.match(error.message, /does not match/, name));
  }
});

test("an outputSchema is left out exactly if JavaScript refuses its pattern", () => {
  patterns.forEach((pattern, i) => {
    const compile = () => new RegExp(pattern, "u");
    if (find(`mutants__p${i}`).outputSchema) assert.doesNotThrow(compile, pattern);
    else assert.throws(compile, SyntaxError, pattern);
  });
});

test("no input schema has a root that providers refuse", () => {
  for (const { name, inputSchema } of tools) {
    for (const keyword of ["oneOf", "anyOf", "allOf", "not", "enum"]) assert.ok(!(keyword in inputSchema), name);
    for (const key of Object.keys(inputSchema.properties ?? {})) assert.match(key, /^[\w.-]{1,64}$/, name);
  }
});

// The calls above have started this client's instances, so these lists are live. A new client's are the saved ones.
test("prompts, resources and templates are listed, live and saved", async () => {
  const fresh = await connect(new StreamableHTTPClientTransport(url, { requestInit, fetch: strictFetch }));
  for (const client of [pool, fresh]) {
    const { prompts } = await client.listPrompts();
    const { resources } = await client.listResources();
    const { resourceTemplates } = await client.listResourceTemplates();
    const having = (items, key, prefix) => items.filter((item) => item[key].startsWith(prefix));
    assert.deepEqual(having(prompts, "name", "good__"), [{ ...good.prompts[0], name: "good__ask" }]);
    assert.deepEqual(having(resources, "uri", "good:"), good.resources);
    assert.deepEqual(having(resourceTemplates, "uriTemplate", "good:"), good.resourceTemplates);
    assert.deepEqual(having(prompts, "name", "bad__").map((prompt) => prompt.arguments[0].required), [true]);
    assert.deepEqual(having(resources, "uri", "bad:").map((resource) => resource.size), [12]);
    assert.deepEqual(having(resourceTemplates, "uriTemplate", "bad:").map((template) => template.name), ["7"]);
  }
});

test("each hidden item has a reason", () => {
  const status = statusOf("bad");
  const doctor = run("mcp", "doctor", "bad");
  for (const { name } of hidden) {
    assert.equal(find(`bad__${name}`), undefined);
    assert.ok(JSON.stringify(status.hiddenTools).includes(name), name);
    assert.ok(doctor.includes(name), doctor);
  }
  for (const noun of ["prompt", "resource", "resource template"]) {
    assert.ok(status.notices.some((notice) => notice.startsWith(`${noun} "hidden" is hidden: `)), noun);
  }
});

test("a structuredContent that is no object arrives as text", async () => {
  for (const value of [[1, 2], "a", 7, false]) {
    const result = await pool.callTool({ name: "bad__echo", arguments: { value } });
    assert.deepEqual(result, { content: [{ type: "text", text: JSON.stringify(value) }] });
  }
});

test("such a value also arrives when the tool lists an outputSchema", async () => {
  for (const value of [[1, 2], "a", "", 0, false]) {
    const content = [{ type: "text", text: JSON.stringify(value) }];
    const open = await pool.callTool({ name: "bad__echo_open", arguments: { value } });
    assert.deepEqual(open, { content, structuredContent: { result: value } });
    const strict = await pool.callTool({ name: "bad__echo_strict", arguments: { value } });
    assert.equal(strict.isError, true);
    assert.deepEqual(strict.content[0], content[0]);
    assert.match(strict.content[1].text, /The tool ran/);
  }
  assert.equal((await pool.callTool({ name: "bad__echo_open", arguments: { value: null } })).isError, true);
});

test("a server whose version is a number can be used on its own", async () => {
  const args = ["mcp", "proxy", "mutants"];
  const alone = await connect(new StdioClientTransport({ command: OPENCLAW_BIN, args, env: process.env }));
  assert.deepEqual(alone.getServerVersion(), { name: "mutants", version: "2" });
});

test("a server on its own has a valid serverInfo, and keeps the tool that only providers refuse", async () => {
  const args = ["mcp", "proxy", "bad"];
  const alone = await connect(new StdioClientTransport({ command: OPENCLAW_BIN, args, env: process.env }));
  assert.deepEqual(alone.getServerVersion(), { name: "bad", title: "\ufffd", version: "unknown" });
  assert.ok((await alone.listTools()).tools.some((tool) => tool.name === "odd_key"));
});
