// Prints "SERVER TOOL" for each tool that Codex finds on its MCP servers. "codex mcp list" only
// reads the config, so this asks the app server, which connects and needs no account.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const codex = spawn("codex", ["app-server"], { stdio: ["pipe", "pipe", "inherit"] });
const send = (message) => codex.stdin.write(JSON.stringify(message) + "\n");

send({ id: 1, method: "initialize", params: { clientInfo: { name: "interop", version: "1" } } });
for await (const line of createInterface({ input: codex.stdout })) {
  const { id, result, error } = JSON.parse(line);
  if (error) throw new Error(line);
  if (id === 1) {
    send({ method: "initialized" });
    send({ id: 2, method: "mcpServerStatus/list", params: {} });
  } else if (id === 2) {
    for (const server of result.data) for (const tool of Object.values(server.tools)) console.log(server.name, tool.name);
    codex.stdin.end();
  }
}
