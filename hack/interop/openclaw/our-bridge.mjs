// Our "mcp serve" against OpenClaw's Gateway.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { Agent, delivered, until } from "./agent.mjs";

const { MOCK_URL, OPENCLAW_BIN, REAL_CLI, REAL_PORT, REAL_STATE, REAL_TOKEN, REMOTE_HOST, SCRATCH } = process.env;
const key = "agent:main:telegram:direct:1001";

const serve = (state, ...flags) => Agent.start(OPENCLAW_BIN, ["mcp", "serve", ...flags], { OPENCLAW_STATE_DIR: `${SCRATCH}/${state}` });
const say = (sender, content) => fetch(`${MOCK_URL}/updates`, { method: "POST", body: JSON.stringify({ sender, ...content }) });

// The port and the token come from OpenClaw's own config file.
const agent = await serve("local", "--config", `${REAL_STATE}/openclaw.json`, "--all-approvals");
after(() => agent.close());
await until("the connection", () => agent.use("conversations_list"));

test("a Telegram message arrives as an event and as Claude's notification", async () => {
  await say(1001, { text: "hello" });
  const pushed = await agent.notification("notifications/claude/channel", (params) => params.content === "hello");
  assert.deepEqual([pushed.meta.session_key, pushed.meta.channel, pushed.meta.to], [key, "telegram", "telegram:1001"]);
  const { event } = await agent.use("events_wait", { session_key: key });
  assert.deepEqual([event.type, event.role, event.text], ["message", "user", "hello"]);
  await delivered("1001", "noted");
});

test("the conversation is listed, described and read", async () => {
  const { conversations } = await agent.use("conversations_list", { channel: "telegram", limit: 1 });
  assert.deepEqual(conversations.map((found) => found.sessionKey), [key]);
  assert.deepEqual((await agent.use("conversations_list", { channel: "slack", limit: 1 })).conversations, []);
  assert.equal((await agent.use("conversations_list", { limit: 500, search: "1001" })).conversations.length, 1);
  assert.equal((await agent.use("conversation_get", { session_key: key })).conversation.to, "telegram:1001");
  assert.equal((await agent.call("conversation_get", { session_key: "agent:main:none" })).isError, true);
  const { messages } = await agent.use("messages_read", { session_key: key });
  assert.deepEqual(messages.slice(0, 2).map((message) => message.role), ["user", "assistant"]);
});

test("a reply follows the stored route", async () => {
  await agent.use("messages_send", { session_key: key, text: "from our bridge" });
  await delivered("1001", "from our bridge");
});

test("a photo is an attachment", async () => {
  await say(1001, { caption: "a photo", photo: [{ file_id: "pixel", file_unique_id: "pixel", width: 1, height: 1 }] });
  const event = await agent.event("the photo", (seen) => seen.role === "user" && seen.text?.includes("a photo"));
  const { attachments } = await agent.use("attachments_fetch", { session_key: key, message_id: event.messageId });
  assert.match(JSON.stringify(attachments), /image\/png/);
  assert.equal((await agent.call("attachments_fetch", { session_key: key, message_id: "none" })).content[0].text, "message not found: none");
});

test("only an owner answers Claude's permission request", () =>
  agent.relay((text) => say(1002, { text }), (text) => say(1001, { text })));

test("an approval raised by OpenClaw's agent is seen, also by a bridge that comes later, and answered", async (t) => {
  await say(1001, { text: "run the command" });
  const { raw } = await agent.event("the approval", (event) => event.type === "exec_approval_requested");
  const late = await serve("local", "--config", `${REAL_STATE}/openclaw.json`, "--all-approvals");
  t.after(() => late.close());
  const { approvals } = await late.use("permissions_list_open");
  assert.deepEqual(approvals.map((open) => [open.kind, open.id, open.request.command]), [["exec", raw.id, "echo hi"]]);
  await late.use("permissions_respond", { kind: "exec", id: raw.id, decision: "deny" });
  await agent.event("the resolution", (event) => event.type === "exec_approval_resolved" && event.raw.decision === "deny");
  assert.deepEqual((await agent.use("permissions_list_open")).approvals, []);
});

test("a wrong token is explained", async (t) => {
  const wrong = await serve("local", "--url", `ws://127.0.0.1:${REAL_PORT}`, "--token", "wrong");
  t.after(() => wrong.close());
  assert.match((await wrong.call("conversations_list")).content[0].text, /refused the secret/);
});

test("a remote device is told how to be paired, and connects once it is", async (t) => {
  const remote = await serve("remote", "--url", `ws://${REMOTE_HOST}:${REAL_PORT}`, "--token", REAL_TOKEN);
  t.after(() => remote.close());
  const advice = (await remote.call("conversations_list")).content[0].text;
  const [, command] = advice.match(/"openclaw (devices approve [\w-]+)"/) ?? assert.fail(advice);
  execFileSync("node", [REAL_CLI, ...command.split(" ")], { env: { ...process.env, OPENCLAW_STATE_DIR: REAL_STATE } });
  await until("the paired connection", async () => (await remote.use("conversations_list")).conversations.length > 0);
});
