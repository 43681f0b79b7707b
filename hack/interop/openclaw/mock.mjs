// Stands in for all that the two Gateways talk to: Telegram, a model, and a webhook's receiver.
// POST /updates queues a Telegram message; GET /sent lists what the Gateways have sent.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const pixel = Buffer.from("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==", "base64");
const updates = [];
const sent = [];
let lastMessage = 0;

function envelope(sender) {
  return { message_id: ++lastMessage, date: Math.floor(Date.now() / 1000), chat: { id: Number(sender), type: "private" } };
}

async function telegram(method, params) {
  switch (method) {
    case "getMe":
      return { id: 1, is_bot: true, first_name: "Mock", username: "mock_bot" };
    case "getUpdates": {
      const fresh = () => updates.filter((update) => update.update_id >= (params.offset ?? 0));
      for (let i = 0; i < 40 && fresh().length === 0; i++) await sleep(50);
      return fresh();
    }
    case "getFile":
      return { file_id: params.file_id, file_unique_id: "pixel", file_size: pixel.length, file_path: "photos/pixel.png" };
    case "sendMessage":
      sent.push({ to: String(params.chat_id), text: params.text });
      return envelope(params.chat_id);
    default:
      return true;
  }
}

// The model asks to run a command the first time that it is told to, and otherwise says one fixed thing.
let askedToRun = false;
function completion(messages) {
  const run = !askedToRun && JSON.stringify(messages).includes("run the command");
  askedToRun ||= run;
  const call = { index: 0, id: "call1", type: "function", function: { name: "exec", arguments: '{"command":"echo hi"}' } };
  const chunks = [
    { delta: run ? { role: "assistant", tool_calls: [call] } : { role: "assistant", content: "noted" }, finish_reason: null },
    { delta: {}, finish_reason: run ? "tool_calls" : "stop" },
  ].map((choice) => JSON.stringify({ id: "c", object: "chat.completion.chunk", model: "m", choices: [{ index: 0, ...choice }] }));
  return [...chunks, "[DONE]"].map((chunk) => `data: ${chunk}\n\n`).join("");
}

createServer(async (request, response) => {
  const raw = await text(request);
  const body = raw.startsWith("{") ? JSON.parse(raw) : {};
  const path = request.url.split("?")[0];
  const reply = (type, content) => response.writeHead(200, { "content-type": type }).end(content);
  if (path.startsWith("/file/")) return reply("image/png", pixel);
  if (path === "/v1/chat/completions") return reply("text/event-stream", completion(body.messages));
  if (path.startsWith("/bot")) return reply("application/json", JSON.stringify({ ok: true, result: await telegram(path.split("/").pop(), body) }));
  if (path === "/replies") sent.push({ to: body.to, text: body.text });
  if (path === "/updates") {
    const { sender, ...content } = body;
    const message = { ...envelope(sender), from: { id: sender, is_bot: false, first_name: `User ${sender}` }, ...content };
    updates.push({ update_id: updates.length + 1, message });
  }
  reply("application/json", JSON.stringify(sent));
}).listen(Number(process.argv[2]), "127.0.0.1");
