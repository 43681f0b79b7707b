// A stdio server that lists one set of items.mjs, unchecked: node server.mjs good|bad|mutants
import readline from "node:readline";
import * as items from "./items.mjs";

const name = process.argv[2];
const lists = items[name];

function answer({ method, params }) {
  switch (method) {
    case "initialize":
      return {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {}, prompts: {}, resources: {} },
        serverInfo: name === "bad" ? { title: items.LATIN1, icons: null } : { name, version: name === "mutants" ? 2 : "1" },
        instructions: name === "bad" ? `caf${items.LATIN1} \ud83d` : undefined,
      };
    case "tools/list":
      return { tools: lists.tools };
    case "prompts/list":
      return { prompts: lists.prompts };
    case "resources/list":
      return { resources: lists.resources };
    case "resources/templates/list":
      return { resourceTemplates: lists.resourceTemplates };
    case "tools/call":
      return { content: [], structuredContent: params.name.startsWith("echo") ? params.arguments.value : {} };
    default:
      return {};
  }
}

for await (const line of readline.createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.id === undefined) continue;
  const reply = JSON.stringify({ jsonrpc: "2.0", id: request.id, result: answer(request) });
  const bytes = Buffer.from(`${reply}\n`).toString("latin1").replaceAll(items.LATIN1, "\xe9");
  process.stdout.write(bytes, "latin1");
}
