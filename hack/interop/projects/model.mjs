// A mock model that speaks Anthropic's Messages API and OpenAI's Responses API. It has each agent make
// a fixed list of tool calls, and records the tools and results that the agent shows it.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

// For each API, tools and results read a request. reply returns the events that ask for a call, or,
// when there is no call, that end the turn.
const messagesAPI = {
  tools: (request) => request.tools.filter((tool) => tool.name.startsWith("mcp__")),
  results: (request) =>
    request.messages
      .flatMap((message) => message.content)
      .filter((block) => block.type === "tool_result")
      .map((block) => ({ content: block.content, isError: block.is_error })),
  reply(id, call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const block = call
      ? { type: "tool_use", id: `toolu_${id}`, name: `mcp__${call.server}__${call.tool}`, input: {} }
      : { type: "text", text: "" };
    const delta = call
      ? { type: "input_json_delta", partial_json: JSON.stringify(call.args) }
      : { type: "text_delta", text: "Done." };
    const message = { id: `msg_${id}`, type: "message", role: "assistant", model: "mock", content: [], usage };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

const responsesAPI = {
  tools: (request) => request.tools.filter((tool) => tool.name?.startsWith("mcp__")),
  results: (request) =>
    request.input.filter((item) => item.type === "function_call_output").map((item) => ({ content: item.output })),
  reply(id, call) {
    const item = call
      ? {
          type: "function_call",
          call_id: `call_${id}`,
          namespace: `mcp__${call.server}`,
          name: call.tool,
          arguments: JSON.stringify(call.args),
        }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
    return [
      { type: "response.created", response: { id: `resp_${id}` } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: `resp_${id}` } },
    ];
  },
};

const apis = { "v1/messages": messagesAPI, "v1/responses": responsesAPI };

// newBarrier returns a function whose promises resolve once it has been called count times,
// and the optional action has then finished.
function newBarrier(count, action) {
  const { promise, resolve } = Promise.withResolvers();
  return () => {
    count--;
    if (count === 0) resolve(action?.());
    return promise;
  };
}

// startModel serves the API for each agent under /NAME. scripts maps each name to its calls, and all are
// equally long. No agent gets its next call until all have finished the last, so if two of them shared
// a server, one would be sure to meet the other's state.
// beforeEnd runs once when all calls are done and every agent is still running.
export async function startModel(scripts, beforeEnd) {
  const agents = Object.keys(scripts);
  const barriers = scripts[agents[0]].map(() => newBarrier(agents.length));
  barriers.push(newBarrier(agents.length, beforeEnd));
  const seen = {};

  const server = createServer(async (request, response) => {
    const [, agent, ...path] = request.url.split("?")[0].split("/");
    const api = apis[path.join("/")];
    if (!api || request.method !== "POST") return response.writeHead(404).end();

    const body = await json(request);
    const results = api.results(body);
    seen[agent] = { tools: api.tools(body), results };
    const step = results.length;
    await barriers[step]();

    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.reply(step, scripts[agent][step])) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  server.unref();
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}
