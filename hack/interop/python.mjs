// The checks of python.sh. What an agent gets through "mcp proxy" is compared with what it gets directly.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const { OPENCLAW_BIN, PYTHON_PINS, SCRATCH } = process.env;

async function connect(t, launch) {
  const client = new Client({ name: "interop", version: "1" });
  await client.connect(new StdioClientTransport(launch));
  t.after(() => client.close());
  return client;
}

// connectBothWays connects to one server directly and through the proxy, from the same folder and
// environment. The functions that it returns ask both ways, and compare the answers.
async function connectBothWays(t, name, args, { cwd, env }) {
  const context = { cwd, env: { ...process.env, ...env } };
  const uvxArgs = ["--offline", "--constraints", PYTHON_PINS, `mcp-server-${name}`, ...args];
  const [direct, proxied] = await Promise.all([
    connect(t, { ...context, command: "uvx", args: uvxArgs }),
    connect(t, { ...context, command: OPENCLAW_BIN, args: ["mcp", "proxy", name] }),
  ]);
  async function compare(ask) {
    const [got, wanted] = await Promise.all([ask(proxied), ask(direct)]);
    assert.deepEqual(got, wanted);
    return got;
  }
  return {
    list: async () => JSON.stringify(await compare(async (client) => (await client.listTools()).tools)),
    async call(tool, args) {
      const result = await compare((client) => client.callTool({ name: tool, arguments: args }));
      return result.content[0].text;
    },
  };
}

function makeRepository(name) {
  const folder = path.join(SCRATCH, name);
  const git = (...args) => execFileSync("git", ["-C", folder, ...args]);
  fs.mkdirSync(folder);
  git("init", "--initial-branch", "main");
  git("-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "--allow-empty", "-m", `Start ${name}`);
  fs.writeFileSync(path.join(folder, `new-in-${name}`), "");
  return folder;
}

test("git serves each agent's own repository, and no other", async (t) => {
  const folders = { apple: makeRepository("apple"), banana: makeRepository("banana") };
  for (const [name, other] of [["apple", "banana"], ["banana", "apple"]]) {
    const { list, call } = await connectBothWays(t, "git", ["--repository", "."], { cwd: folders[name] });
    assert.match(await list(), /git_log/);
    assert.match(await call("git_log", { repo_path: "." }), new RegExp(`Start ${name}`));
    assert.match(await call("git_status", { repo_path: folders[name] }), new RegExp(`new-in-${name}`));
    assert.match(await call("git_status", { repo_path: folders[other] }), /outside the allowed repository/);
  }
});

const connectToTime = (t, env) => connectBothWays(t, "time", [], { cwd: SCRATCH, env });

test("time gives the same tools, results and errors", async (t) => {
  const { list, call } = await connectToTime(t, {});
  assert.match(await list(), /convert_time/);
  const noon = { source_timezone: "UTC", time: "12:00", target_timezone: "Asia/Kathmandu" };
  assert.match(await call("convert_time", noon), /T17:45:00\+05:45/);
  assert.match(await call("get_current_time", { timezone: "Nowhere/Land" }), /Invalid timezone/);
});

// The server writes its local zone into the descriptions of its tools.
test("time runs in the agent's own zone", async (t) => {
  const { list, call } = await connectToTime(t, { TZ: "Pacific/Chatham" });
  // Until its first call, an agent gets the lists of the controller's environment.
  await call("get_current_time", { timezone: "Nowhere/Land" });
  assert.match(await list(), /Pacific\/Chatham/);
});
