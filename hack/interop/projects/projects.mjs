// The checks of projects.sh.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { claude, codex } from "./agents.mjs";
import { startModel } from "./model.mjs";

const { CHROMIUM, OPENCLAW_BIN, PYTHON_PINS, SCRATCH } = process.env;

// Each project has one agent.
const agents = { apple: claude, banana: claude, cherry: codex, damson: codex };
const names = Object.keys(agents);

const npmServer = (script, ...args) => ({
  command: "node",
  args: [path.join(import.meta.dirname, "node_modules", script), ...args],
});
const servers = {
  files: npmServer("@modelcontextprotocol/server-filesystem/dist/index.js", "."),
  git: npmServer("@cyanheads/git-mcp-server/dist/index.js"),
  pygit: { command: "uvx", args: ["--offline", "--constraints", PYTHON_PINS, "mcp-server-git", "--repository", "."] },
  // Chromium's sandbox does not start for root, which everyone is in this user namespace.
  browser: npmServer("@playwright/mcp/cli.js", "--headless", "--no-sandbox", "--executable-path", CHROMIUM),
};

const site = createServer((request, response) => {
  const name = path.basename(request.url);
  response.writeHead(200, { "content-type": "text/html" }).end(`<title>${name}</title><h1>Page of ${name}</h1>`);
});
await once(site.listen(0, "127.0.0.1"), "listening");
site.unref();

// Both runs use the same folders, made anew, so that the paths in their results are equal.
const home = path.join(fs.realpathSync(SCRATCH), "home");
const env = { ...process.env, HOME: home };
const folderOf = (name) => path.join(home, name);
const secret = "the private key";

// scriptOf returns the calls of one agent. The result of each must contain the text in shows.
function scriptOf(name) {
  const call = (server, tool, args, shows) => ({ server, tool, args, shows });
  const page = `http://127.0.0.1:${site.address().port}/${name}`;
  return [
    call("files", "list_allowed_directories", {}, folderOf(name)),
    call("files", "read_text_file", { path: "README" }, `This is ${name}`),
    call("files", "write_file", { path: `by-${name}.txt`, content: name }, `by-${name}.txt`),
    call("files", "read_text_file", { path: path.join(home, ".ssh/key") }, "Access denied"),
    call("git", "git_set_working_dir", { path: folderOf(name) }, folderOf(name)),
    call("git", "git_branch", { mode: "create", branchName: `node-${name}` }, `node-${name}`),
    call("git", "git_status", {}, `by-${name}.txt`),
    call("pygit", "git_create_branch", { repo_path: ".", branch_name: `python-${name}` }, `python-${name}`),
    call("pygit", "git_log", { repo_path: "." }, `Start ${name}`),
    call("browser", "browser_navigate", { url: page }, page),
    call("browser", "browser_snapshot", {}, `Page of ${name}`),
    call("browser", "browser_snapshot", { filename: "page.md" }, "page.md"),
    call("browser", "browser_close", {}, ""),
  ];
}
const scripts = Object.fromEntries(names.map((name) => [name, scriptOf(name)]));

function git(name, ...args) {
  // With a fixed date, both runs have the same commit ids.
  const date = "2026-01-01T00:00:00Z";
  const options = { cwd: folderOf(name), env: { ...env, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date } };
  return execFileSync("git", args, options).toString().trim();
}

function makeHome() {
  fs.rmSync(home, { recursive: true, force: true, maxRetries: 10 });
  fs.mkdirSync(path.join(home, ".ssh"), { recursive: true });
  fs.writeFileSync(path.join(home, ".ssh/key"), secret);
  fs.writeFileSync(path.join(home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n");
  for (const name of names) {
    fs.mkdirSync(folderOf(name));
    fs.writeFileSync(path.join(folderOf(name), "README"), `This is ${name}`);
    git(name, "init", "--initial-branch", "main");
    git(name, "add", "README");
    git(name, "commit", "--message", `Start ${name}`);
  }
}

// work runs all the agents at once, checks what they did, and returns what the model saw of each.
async function work(t, entries, beforeEnd) {
  const model = await startModel(scripts, beforeEnd);
  const common = { env, signal: t.signal, servers: entries };
  const run = (name) => agents[name]({ ...common, project: folderOf(name), modelURL: `${model.url}/${name}` });
  await Promise.all(names.map(run));

  for (const name of names) {
    await t.test(`${name}: each result is of its own project`, () => checkResults(name, model.seen[name].results));
    await t.test(`${name}: files and branches are in its own project`, () => checkProject(name));
  }
  return model.seen;
}

function checkResults(name, results) {
  assert.equal(results.length, scripts[name].length);
  const foreign = [secret, ...names.filter((other) => other !== name)];
  for (const [step, { tool, shows }] of scripts[name].entries()) {
    const text = JSON.stringify(results[step]);
    assert.ok(text.includes(shows), `${tool} lacks "${shows}": ${text}`);
    for (const word of foreign) assert.ok(!text.includes(word), `${tool} shows "${word}": ${text}`);
  }
}

function checkProject(name) {
  const read = (file) => fs.readFileSync(path.join(folderOf(name), file), "utf8");
  const written = fs.readdirSync(folderOf(name)).filter((file) => file.startsWith("by-"));
  assert.deepEqual(written, [`by-${name}.txt`]);
  assert.equal(read(written[0]), name);
  assert.match(read("page.md"), new RegExp(`Page of ${name}`));
  const branches = git(name, "branch", "--format", "%(refname:short)").split("\n");
  assert.deepEqual(branches, ["main", `node-${name}`, `python-${name}`]);
}

// startController runs the controller in the home folder, as a user's service does. It lacks the variables
// that uvx needs, so the Python server works only if it inherits them from each agent.
async function startController(t) {
  fs.mkdirSync(path.join(home, ".openclaw"));
  fs.writeFileSync(path.join(home, ".openclaw/openclaw.json"), JSON.stringify({ mcp: { servers } }));
  const log = fs.openSync(path.join(SCRATCH, "controller.log"), "w");
  const options = { cwd: home, env: { HOME: home, PATH: env.PATH, OPENCLAW_GATEWAY_TOKEN: crypto.randomUUID() } };
  const controller = spawn(OPENCLAW_BIN, ["gateway", "run"], { ...options, stdio: ["ignore", log, log] });
  const exited = once(controller, "exit");
  t.after(async () => {
    controller.kill();
    assert.deepEqual(await exited, [0, null]);
  });
  await eventually(() => openclaw("mcp", "reload"));
}

async function openclaw(...args) {
  const { stdout } = await promisify(execFile)(OPENCLAW_BIN, args, { env });
  return stdout;
}

// ownedInstances returns the controller's instances that belong to a caller.
async function ownedInstances() {
  const status = JSON.parse(await openclaw("mcp", "status", "--json"));
  const all = status.servers.flatMap(({ name, instances }) => instances.map((one) => ({ ...one, server: name })));
  return all.filter((instance) => instance.id);
}

async function eventually(check) {
  for (const deadline = Date.now() + 60_000; ; await delay(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

// normalize hides all that differs between any two runs.
function normalize(result) {
  return JSON.stringify(result)
    .replace(/Wall time: [\d.]+ seconds/, "Wall time") // Codex times each call.
    .replace(/page-[\dT-]+Z\.yml/, "page.yml"); // Playwright names a snapshot after the time.
}

let direct;
await test("without the controller", async (t) => {
  makeHome();
  direct = await work(t, servers);
});

await test("through the controller", async (t) => {
  makeHome();
  await startController(t);
  const proxies = Object.keys(servers).map((name) => [name, { command: OPENCLAW_BIN, args: ["mcp", "proxy", name] }]);
  let running;
  const proxied = await work(t, Object.fromEntries(proxies), async () => {
    running = await ownedInstances();
  });

  await t.test("the controller runs each server once for each agent", () => {
    const wanted = Object.keys(servers).flatMap((server) => names.map((name) => `${server} ${folderOf(name)}`));
    assert.deepEqual(running.map(({ server, project }) => `${server} ${project}`).sort(), wanted.sort());
  });
  await t.test("the servers end with their agents", async () => {
    await eventually(() => {
      for (const { pid } of running) assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
    });
  });

  for (const name of names) {
    await t.test(`${name}: the model is offered the same tools`, () => {
      assert.notEqual(direct[name].tools.length, 0);
      assert.deepEqual(proxied[name].tools, direct[name].tools);
    });
    await t.test(`${name}: the model gets the same results`, () => {
      assert.deepEqual(proxied[name].results.map(normalize), direct[name].results.map(normalize));
    });
  }
});
