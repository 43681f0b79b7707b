// Runs Claude Code and Codex for one turn, without an account. Each function takes the agent's project,
// its environment, the address of its model, and its MCP servers as {NAME: {command, args}}.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

const { CLIENTS } = process.env;
const prompt = "Do as the script says.";

async function run(script, args, { project, env, signal }) {
  const options = { cwd: project, env, signal, timeout: 300_000 };
  const running = promisify(execFile)(process.execPath, [path.join(CLIENTS, script), ...args], options);
  running.child.stdin.end();
  await running;
}

export function claude({ project, env, signal, modelURL, servers }) {
  const args = [
    ...["--print", prompt],
    ...["--mcp-config", JSON.stringify({ mcpServers: servers })],
    ...["--allowedTools", ...Object.keys(servers).map((name) => `mcp__${name}`)],
  ];
  const settings = {
    ANTHROPIC_BASE_URL: modelURL,
    ANTHROPIC_API_KEY: "mock",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    // This puts every tool's definition in the prompt, where the model can record it.
    ENABLE_TOOL_SEARCH: "false",
    MCP_TIMEOUT: "120000",
  };
  // This is the package's own launcher for installs that run no scripts.
  return run("@anthropic-ai/claude-code/cli-wrapper.cjs", args, { project, env: { ...env, ...settings }, signal });
}

export function codex({ project, env, signal, modelURL, servers }) {
  const entries = Object.entries(servers).map(
    ([name, server]) => `
      [mcp_servers.${name}]
      command = ${JSON.stringify(server.command)}
      args = ${JSON.stringify(server.args)}
      env_vars = ["UV_CACHE_DIR", "UV_PYTHON"]
      default_tools_approval_mode = "approve"
      required = true
      startup_timeout_sec = 120`,
  );
  const config = `
    model = "mock"
    model_provider = "mock"
    check_for_update_on_startup = false
    analytics.enabled = false
    [model_providers.mock]
    name = "mock"
    base_url = "${modelURL}/v1"
    wire_api = "responses"
    ${entries.join("")}`;
  const CODEX_HOME = fs.mkdtempSync(path.join(env.HOME, "codex-"));
  fs.writeFileSync(path.join(CODEX_HOME, "config.toml"), config);
  return run("@openai/codex/bin/codex.js", ["exec", prompt], { project, env: { ...env, CODEX_HOME }, signal });
}
