// The sloppy servers, by name. Each is a function that spoils the answer of a correct legacy server.
//
// It gets an exchange with the request (verb, headers, method, params) and the answer to change:
//   status, replyHeaders  the HTTP response
//   reply                 the JSON-RPC response, if the request has one
//   body                  text to send in place of the reply
//   hang, hangUp          to send nothing, and to drop the connection

const on = (method, spoil) => (x) => x.method === method && spoil(x);
const onReplies = (spoil) => (x) => x.reply && spoil(x);
const onGet = (spoil) => (x) => x.verb === "GET" && spoil(x);
const result = (method, fields) => on(method, (x) => Object.assign(x.reply.result, fields));
const initialize = (fields) => result("initialize", fields);
const initialized = (spoil) => on("notifications/initialized", spoil);
const discover = (spoil) => on("server/discover", spoil);

const page = (status, type = "text/plain", body = "no") => (x) => {
  Object.assign(x, { status, body });
  x.replyHeaders["Content-Type"] = type;
};
const succeed = (value) => (x) => {
  x.reply = { jsonrpc: "2.0", id: x.reply.id, result: value };
};
const fail = (status, error) => (x) => {
  x.status = status;
  x.reply = { jsonrpc: "2.0", id: x.reply.id, error };
};
const stream = (format) => onReplies((x) => page(200, "text/event-stream", format(JSON.stringify(x.reply)))(x));
const contentType = (type) => onReplies((x) => (x.replyHeaders["Content-Type"] = type));
const beforeReply = (message) => stream((json) => `data: ${JSON.stringify(message)}\n\ndata: ${json}\n\n`);
const tool = (fields) => on("tools/list", (x) => Object.assign(x.reply.result.tools[0], fields));

export const table = {
  correct: () => {},

  "capability-list": initialize({ capabilities: { tools: {}, logging: [] } }),
  "tools-capability-list": initialize({ capabilities: { tools: [] } }),
  "capabilities-list": initialize({ capabilities: [] }),
  "capabilities-empty": initialize({ capabilities: {} }),
  "capability-null": initialize({ capabilities: { tools: { listChanged: null }, prompts: null } }),
  "capability-text": initialize({ capabilities: { tools: { listChanged: "true" } } }),
  "capabilities-unserved": initialize({ capabilities: { tools: {}, prompts: {}, resources: {}, logging: {} } }),
  "experimental-list": initialize({ capabilities: { tools: {}, experimental: [] } }),
  "instructions-null": initialize({ instructions: null }),
  "no-server-version": initialize({ serverInfo: { name: "sloppy" } }),
  "revision-2024-10-07": initialize({ protocolVersion: "2024-10-07" }),
  "revision-2024-11-05": initialize({ protocolVersion: "2024-11-05" }),
  "revision-unknown": initialize({ protocolVersion: "1.0" }),
  "revision-refused": on("initialize", (x) => {
    if (x.params.protocolVersion === "2025-06-18") return;
    fail(400, { code: -32602, message: "unsupported", data: { supported: ["2025-06-18"] } })(x);
  }),

  "initialized-200": initialized(page(200, "application/json", "{}")),
  "initialized-204": initialized(page(204, "text/plain", "")),
  "initialized-400": initialized(page(400)),
  "initialized-500": initialized(page(500)),

  "discover-empty": discover(succeed({})),
  "discover-null": discover(succeed(null)),
  "discover-list": discover(succeed([])),
  "discover-old-revisions": discover(succeed({ supportedVersions: ["2025-06-18"], capabilities: {} })),
  "discover-error-text": discover(fail(200, "unknown method")),
  "discover-wrong-id": discover((x) => (x.reply.id = "other")),
  "discover-202": discover(page(202, "text/plain", "")),
  "discover-html": discover(page(200, "text/html", "<html></html>")),
  "discover-empty-stream": discover(page(200, "text/event-stream", "")),
  "discover-401": discover(page(401)),
  "discover-403": discover(page(403)),
  "discover-404": discover(page(404)),
  "discover-429": discover(page(429)),
  "discover-500": discover(page(500)),
  "discover-hangs": discover((x) => (x.hang = true)),
  "discover-hangs-up": discover((x) => (x.hangUp = true)),
  "discover-false-claim": (x) => {
    if (x.method === "server/discover") {
      succeed({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } })(x);
    } else if (x.reply && x.headers["mcp-protocol-version"] === "2026-07-28") {
      fail(400, { code: -32600, message: "initialize first" })(x);
    }
  },

  "stream-cr": stream((json) => `event: message\rdata: ${json}\r\r: end\r`),
  "stream-crlf": stream((json) => `event: message\r\ndata: ${json}\r\n\r\n`),
  "stream-bom": stream((json) => `\uFEFFdata: ${json}\n\n`),
  "stream-no-space": stream((json) => `event:message\ndata:${json}\n\n`),
  "stream-split-data": stream((json) => `data: {\ndata: ${json.slice(1)}\n\n`),
  "stream-priming": stream((json) => `: hello\n\nid: 1\ndata:\n\ndata: ${json}\n\n`),
  "stream-other-events": stream((json) => `event: ping\ndata: 1\n\ndata: noise\n\ndata: ${json}\n\n`),
  "stream-unfinished": stream((json) => `data: ${json}\n`),
  "stream-unknown-note": beforeReply({ jsonrpc: "2.0", method: "notifications/other" }),
  "stream-params-list": beforeReply({ jsonrpc: "2.0", method: "notifications/other", params: [] }),

  "type-charset": contentType("application/json; charset=utf-8"),
  "type-upper-case": contentType("Application/JSON"),
  "json-bom": onReplies((x) => (x.body = `\uFEFF${JSON.stringify(x.reply)}`)),
  "json-indented": onReplies((x) => (x.body = `\n${JSON.stringify(x.reply, null, 2)}\n`)),
  "json-batch": onReplies((x) => (x.body = JSON.stringify([x.reply]))),
  "json-repeated-key": onReplies((x) => (x.body = `{"jsonrpc":"2.0",${JSON.stringify(x.reply).slice(1)}`)),
  "id-as-text": onReplies((x) => (x.reply.id = String(x.reply.id))),
  "error-null": onReplies((x) => (x.reply.error ??= null)),
  "extra-key": onReplies((x) => (x.reply.took = 1)),
  "status-201": onReplies((x) => (x.status = 201)),

  "get-404": onGet(page(404)),
  "get-401": onGet(page(401)),
  "get-html": onGet(page(200, "text/html", "<html></html>")),
  "get-hangs": onGet((x) => (x.hang = true)),
  "sticky-cookie": (x) => {
    if (x.method === "initialize") {
      Object.assign(x.replyHeaders, { "Set-Cookie": "node=1; Path=/", "Mcp-Session-Id": "one" });
    } else if (!x.headers.cookie?.includes("node=1")) {
      page(404)(x);
    }
  },

  "cursor-null": result("tools/list", { nextCursor: null }),
  "cursor-empty": result("tools/list", { nextCursor: "" }),
  "ttl-zero": result("tools/list", { ttlMs: 0 }),
  "properties-list": tool({ inputSchema: { type: "object", properties: [] } }),
  "description-null": tool({ description: null, annotations: null }),
  "is-error-null": result("tools/call", { isError: null, structuredContent: null }),
};
