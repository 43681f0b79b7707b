#!/usr/bin/env bash
# The reference MCP servers behind the controller, on all three transports, with the official
# TypeScript SDK as the client of /mcp.
source "$(dirname "$0")/../lib.sh"

npm_install "$ROOT/hack/interop"
packages=$NPM_DIR/node_modules/@modelcontextprotocol
everything=$packages/server-everything/dist/index.js
node=$(command -v node)

# serve_everything TRANSPORT PORT
serve_everything() {
  spawn "everything-$1" env PORT="$2" node --import "$NPM_DIR/loopback.mjs" "$everything" "$1"
  wait_for 60 port_open "$2"
}
sse_port=$(free_port)
serve_everything sse "$sse_port"
http_port=$(free_port)
serve_everything streamableHttp "$http_port"
http_pid=$SPAWNED_PID

mkdir "$SCRATCH/files"
cat >"$SCRATCH/openclaw.json" <<JSON
{"mcp": {"servers": {
  "stdio": {"command": "$node", "args": ["$everything", "stdio"], "env": {"GREETING": "hello"}},
  "sse": {"url": "http://127.0.0.1:$sse_port/sse", "transport": "sse"},
  "lone": {"url": "http://127.0.0.1:$sse_port/sse"},
  "http": {"url": "http://127.0.0.1:$http_port/mcp", "transport": "streamable-http"},
  "files": {
    "command": "$node", "args": ["$packages/server-filesystem/dist/index.js", "$SCRATCH/files"],
    "toolFilter": {"exclude": ["move_*"]}
  },
  "memory": {
    "command": "$node", "args": ["$packages/server-memory/dist/index.js"],
    "env": {"MEMORY_FILE_PATH": "$SCRATCH/memory.jsonl"}
  }
}}}
JSON
start_controller "$SCRATCH/openclaw.json"

step "the TypeScript client"
CONTROLLER_URL=$CONTROLLER_URL FILES=$SCRATCH/files EVERYTHING=$everything node "$NPM_DIR/servers.mjs"

step "the first call after an HTTP server restarts"
stop "$http_pid" || true
serve_everything streamableHttp "$http_port"
answer=$("$OPENCLAW_BIN" mcp call http__echo '{"message":"again"}')
[[ $answer == *"Echo: again"* ]] || die "http__echo answered: $answer"

step "shutdown"
children=$(pgrep -P "$CONTROLLER_PID")
stop_controller
none_left() { ! ps -o stat= -p "${children//$'\n'/,}" | grep -qv Z; }
wait_for 5 none_left
