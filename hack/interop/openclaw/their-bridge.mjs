// OpenClaw's "mcp serve" against our Gateway.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Agent, delivered } from "./agent.mjs";

const { CONTROLLER_URL, OPENCLAW_BIN, OPENCLAW_GATEWAY_TOKEN, REAL_CLI, SCRATCH, WEBHOOK_SECRET } = process.env;
const key = "agent:main:webhook:direct:ada:thread:7";
const flags = ["mcp", "serve", "--url", CONTROLLER_URL.replace("http", "ws"), "--token", OPENCLAW_GATEWAY_TOKEN];

async function say(message) {
  const response = await fetch(`${CONTROLLER_URL}/channels/webhook`, {
    method: "POST", headers: { authorization: `Bearer ${WEBHOOK_SECRET}` }, body: JSON.stringify(message),
  });
  assert.equal(response.status, 200, await response.text());
}

const agent = await Agent.start("node", [REAL_CLI, ...flags], {
  OPENCLAW_STATE_DIR: `${SCRATCH}/their-bridge`, OPENCLAW_CONFIG_PATH: `${SCRATCH}/their-bridge/openclaw.json`,
});
after(() => agent.close());
await agent.use("conversations_list");

test("both bridges offer the same tools, inputs, limits and capabilities", async (t) => {
  const ours = await Agent.start(OPENCLAW_BIN, flags);
  t.after(() => ours.close());
  const shape = async (bridge) => Object.fromEntries((await bridge.request("tools/list", {})).tools.map(({ name, inputSchema }) => [name, {
    required: inputSchema.required ?? [],
    inputs: Object.fromEntries(Object.entries(inputSchema.properties ?? {}).map(([input, s]) => [input, [s.type, s.minimum, s.maximum, s.enum]])),
  }]));
  assert.deepEqual(await shape(ours), await shape(agent));
  assert.deepEqual(ours.hello.capabilities.experimental, agent.hello.capabilities.experimental);
});

test("a webhook message arrives as an event and as Claude's notification", async () => {
  await say({ id: "m1", sender: "ada", thread: "7", text: "hello", attachments: [{ mimeType: "image/png", data: "aGk=" }] });
  const { event } = await agent.use("events_wait", { session_key: key });
  assert.deepEqual([event.type, event.role, event.text, event.messageId], ["message", "user", "hello", "m1"]);
  assert.deepEqual(await agent.notification("notifications/claude/channel"), {
    content: "hello", meta: { session_key: key, channel: "webhook", to: "ada", account_id: "", thread_id: "7", message_id: "m1" },
  });
});

test("the conversation is listed, described and read, with its attachment", async () => {
  const { conversations } = await agent.use("conversations_list", { channel: "webhook" });
  assert.deepEqual(conversations.map((found) => [found.sessionKey, found.lastMessagePreview]), [[key, "hello"]]);
  assert.equal((await agent.use("conversation_get", { session_key: key })).conversation.to, "ada");
  assert.equal((await agent.use("messages_read", { session_key: key })).messages[0].content[0].text, "hello");
  const { attachments } = await agent.use("attachments_fetch", { session_key: key, message_id: "m1" });
  assert.deepEqual(attachments, [{ type: "image", mimeType: "image/png", data: "aGk=" }]);
});

test("a reply follows the stored route", async () => {
  await agent.use("messages_send", { session_key: key, text: "from their bridge" });
  await delivered("ada", "from their bridge");
});

test("only an owner answers Claude's permission request", () =>
  agent.relay((text) => say({ sender: "bob", text }), (text) => say({ sender: "ada", text })));

test("a call that requires approval runs once it is allowed", async (t) => {
  const caller = await Agent.start(OPENCLAW_BIN, ["mcp", "proxy", "guarded"]);
  t.after(() => caller.close());
  const call = caller.call("deploy");
  await agent.event("the approval", (event) => event.type === "plugin_approval_requested");
  const [{ kind, id, request }] = (await agent.use("permissions_list_open")).approvals;
  assert.equal(request.toolName, "guarded__deploy");
  await agent.use("permissions_respond", { kind, id, decision: "allow-once" });
  assert.equal((await call).content[0].text, "deployed");
  await agent.event("the resolution", (event) => event.type === "plugin_approval_resolved");
});
