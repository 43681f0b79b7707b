// The checks of servers.sh. What the controller serves is compared with what the server says directly.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { after, test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const { CONTROLLER_URL, EVERYTHING, FILES, OPENCLAW_BIN, OPENCLAW_CONFIG_PATH, OPENCLAW_GATEWAY_TOKEN } = process.env;
const headers = { Authorization: `Bearer ${OPENCLAW_GATEWAY_TOKEN}` };
const clients = [];

async function connect(transport, capabilities = {}) {
  const client = new Client({ name: "interop", version: "1" }, { capabilities });
  await client.connect(transport);
  clients.push(client);
  return client;
}

const endpoint = (path) => new StreamableHTTPClientTransport(new URL(path, CONTROLLER_URL), { requestInit: { headers } });
const status = () => JSON.parse(execFileSync(OPENCLAW_BIN, ["mcp", "status", "--json"])).servers;
const pidOf = (name) => status().find((server) => server.name === name).pid;

async function eventually(check) {
  for (const deadline = Date.now() + 60_000; ; await delay(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

await eventually(() => {
  for (const { name, conditions } of status()) {
    assert.ok(conditions.some((c) => c.type === "Ready" && c.status === "True"), `${name}: ${JSON.stringify(conditions)}`);
  }
});
const direct = await connect(new StdioClientTransport({ command: process.execPath, args: [EVERYTHING, "stdio"], stderr: "ignore" }));
const pool = await connect(endpoint("/mcp"));
after(() => Promise.all(clients.map((client) => client.close())));

const call = (name, args = {}, options) => pool.callTool({ name, arguments: args }, undefined, options);
const text = async (name, args) => (await call(name, args)).content[0].text;
const toolNames = async () => (await pool.listTools()).tools.map((tool) => tool.name);

for (const server of ["stdio", "sse", "lone", "http"]) {
  test(`${server}: only the names of tools change`, async () => {
    const { tools } = await pool.listTools();
    for (const tool of (await direct.listTools()).tools) {
      const name = `${server}__${tool.name}`;
      const expected = { ...tool, name };
      // The controller follows a task itself, so its agents must not be told to ask for one.
      if (tool.execution?.taskSupport === "required") expected.execution = { taskSupport: "forbidden" };
      assert.deepEqual(tools.find((listed) => listed.name === name), expected);
    }
  });

  test(`${server}: results are the server's own`, async () => {
    for (const [name, args] of [
      ["echo", { message: "สวัสดี Việt 🙂 \"\n\u2028<&>" }],
      ["echo", { message: "x".repeat(1 << 20) }],
      ["echo", {}],
      ["get-sum", { a: 0.1, b: 0.2 }],
      ["get-tiny-image", {}],
      ["get-structured-content", { location: "Chicago" }],
      ["get-annotated-message", { messageType: "error", includeImage: true }],
    ]) {
      assert.deepEqual(await call(`${server}__${name}`, args), await direct.callTool({ name, arguments: args }), name);
    }
  });

  test(`${server}: progress arrives`, async () => {
    const steps = [];
    await call(`${server}__trigger-long-running-operation`, { duration: 0.6, steps: 3 }, { onprogress: (p) => steps.push(p.progress) });
    // The SDK may handle the result ahead of the last notification.
    assert.deepEqual(steps.slice(0, 2), [1, 2]);
  });

  test(`${server}: a tool that requires a task runs as a plain call`, async () => {
    const agent = await connect(endpoint("/mcp"), { elicitation: {} });
    agent.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { interpretation: "snake" } }));
    await agent.listTools(); // The SDK learns from the list which tools it must refuse to call plainly.
    const statuses = [];
    const result = await agent.callTool(
      { name: `${server}__simulate-research-query`, arguments: { topic: "python", ambiguous: true } },
      undefined,
      { onprogress: (p) => statuses.push(p.message) },
    );
    assert.match(result.content[0].text, /Research Report: python \(snake\)/);
    assert.equal(result._meta, undefined);
    assert.match(statuses.join(), /Gathering sources|Analyzing content/);
  });
}

test("one server is served under its own names", async () => {
  const alone = await connect(endpoint("/mcp/stdio"));
  assert.equal((await alone.callTool({ name: "echo", arguments: { message: "hi" } })).content[0].text, "Echo: hi");
});

test("a child gets its env and not the controller's token", async () => {
  const env = await text("stdio__get-env");
  assert.equal(JSON.parse(env).GREETING, "hello");
  assert.ok(!env.includes(OPENCLAW_GATEWAY_TOKEN));
});

test("files are written and read", async () => {
  const path = `${FILES}/ghi chú.txt`;
  await call("files__write_file", { path, content: "một\r\nhai\n" });
  assert.equal(fs.readFileSync(path, "utf8"), "một\r\nhai\n");
  assert.equal(await text("files__read_text_file", { path }), "một\r\nhai\n");
});

test("a filtered tool is neither listed nor run", async () => {
  const source = `${FILES}/stays`;
  fs.writeFileSync(source, "");
  assert.ok(!(await toolNames()).includes("files__move_file"));
  const refused = await call("files__move_file", { source, destination: `${FILES}/moved` }).then((result) => result.isError, () => true);
  assert.ok(refused && fs.existsSync(source));
});

test("/tools/invoke calls a tool, for the token only", async () => {
  const post = (headers) => fetch(`${CONTROLLER_URL}/tools/invoke`, {
    method: "POST", headers, body: JSON.stringify({ tool: "http__echo", args: { message: "hi" } }),
  });
  assert.equal((await (await post(headers)).json()).result.content[0].text, "Echo: hi");
  assert.equal((await post({})).status, 401);
});

test("a killed server comes back with its data", async () => {
  await call("memory__create_entities", { entities: [{ name: "Ada", entityType: "person", observations: [] }] });
  const killed = pidOf("memory");
  process.kill(killed, "SIGKILL");
  await eventually(() => assert.notEqual(pidOf("memory"), killed));
  assert.match(await text("memory__read_graph"), /Ada/);
});

test("an edit drops no call and touches no other server", async () => {
  const bystander = pidOf("files");
  const slow = call("stdio__trigger-long-running-operation", { duration: 3, steps: 1 });
  const config = JSON.parse(fs.readFileSync(OPENCLAW_CONFIG_PATH));
  config.mcp.servers.stdio.env.GREETING = "edited";
  delete config.mcp.servers.memory;
  fs.writeFileSync(OPENCLAW_CONFIG_PATH, JSON.stringify(config));

  const deadline = Date.now() + 60_000;
  while (JSON.parse(await text("stdio__get-env")).GREETING !== "edited") assert.ok(Date.now() < deadline, "the edit never applied");
  assert.match((await slow).content[0].text, /completed/);
  assert.ok(!(await toolNames()).some((name) => name.startsWith("memory__")));
  assert.equal(pidOf("files"), bystander);
});
