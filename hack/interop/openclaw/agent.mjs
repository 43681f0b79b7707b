// An MCP client over stdio, and the waiting that the suites share.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const patienceMs = 180_000;

// until repeats check until it returns something, and returns that.
export async function until(what, check) {
  let failure = "";
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(200)) {
    try {
      const found = await check();
      if (found) return found;
    } catch (error) {
      failure = `: ${error.message}`;
    }
  }
  assert.fail(`gave up waiting for ${what}${failure}`);
}

// delivered waits for a Gateway to hand the mock a message.
export function delivered(to, text) {
  return until(`the delivery of "${text}"`, async () => {
    const sent = await (await fetch(`${process.env.MOCK_URL}/sent`)).json();
    return sent.some((message) => message.to === to && message.text === text);
  });
}

export class Agent {
  notifications = [];
  #child;
  #waiting = new Map();
  #lastID = 0;

  static async start(command, args, env = {}) {
    const agent = new Agent();
    agent.#child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ["pipe", "pipe", "inherit"] });
    agent.#child.on("exit", (code) => agent.#waiting.forEach((answer) => answer({ error: `exited with ${code}` })));
    createInterface({ input: agent.#child.stdout }).on("line", (line) => {
      const message = JSON.parse(line);
      if (message.method) agent.notifications.push(message);
      else agent.#waiting.get(message.id)(message);
    });
    agent.hello = await agent.request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "interop", version: "1" } });
    agent.notify("notifications/initialized", {});
    return agent;
  }

  notify(method, params, id) {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  }

  async request(method, params) {
    const id = ++this.#lastID;
    const { result, error } = await new Promise((answer) => {
      this.#waiting.set(id, answer);
      this.notify(method, params, id);
    });
    assert.equal(error, undefined);
    return result;
  }

  call(name, args = {}) {
    return this.request("tools/call", { name, arguments: args });
  }

  // use calls a tool that must succeed, and returns its structured content.
  async use(name, args) {
    const result = await this.call(name, args);
    assert.ok(!result.isError, `${name}: ${result.content[0].text}`);
    return result.structuredContent;
  }

  event(what, matches) {
    return until(what, async () => (await this.use("events_poll", { limit: 200 })).events.find(matches));
  }

  notification(method, matches = () => true) {
    return until(method, () => this.notifications.find((sent) => sent.method === method && matches(sent.params))?.params);
  }

  // relay checks that a stranger's answer to Claude's permission request does not count, and an owner's does.
  async relay(strangerSays, ownerSays) {
    const method = "notifications/claude/channel/permission";
    this.notify(`${method}_request`, { request_id: "abcde", tool_name: "Bash", description: "list files", input_preview: "ls" });
    await this.event("the permission request", (event) => event.type === "claude_permission_request" && event.requestId === "abcde");
    await strangerSays("yes abcde");
    await this.event("the stranger's answer", (event) => event.text === "yes abcde");
    await ownerSays("no abcde");
    assert.deepEqual(await this.notification(method), { request_id: "abcde", behavior: "deny" });
  }

  async close() {
    this.#child.stdin.end();
    assert.equal(this.#child.exitCode ?? (await once(this.#child, "exit"))[0], 0);
  }
}
