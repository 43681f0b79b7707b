#!/usr/bin/env bash
# The official React example of an MCP App: used through the controller by the TypeScript SDK acting as a host,
# and rendered by the Control UI in headless Chromium.
source "$(dirname "$0")/../lib.sh"

npm_install "$ROOT/hack/interop/apps"
example=$NPM_DIR/node_modules/@modelcontextprotocol/server-basic-react/dist/index.js
entry="{\"command\": \"$(command -v node)\", \"args\": [\"$example\", \"--stdio\"], \"sharing\": \"shared\"}"
cat >"$SCRATCH/openclaw.json" <<JSON
{
  "mcp": {"apps": {"enabled": true}, "servers": {"one": $entry, "two": $entry}},
  "agents": {"list": [{"id": "main", "default": true}, {"id": "narrow", "tools": {"deny": ["two__*"]}}]}
}
JSON
start_controller "$SCRATCH/openclaw.json"

step "the TypeScript SDK as a host"
CONTROLLER_URL=$CONTROLLER_URL node "$NPM_DIR/host.mjs" "$example"
stop_controller

step "the Control UI"
cd "$ROOT"
# With CI=true a missing browser is a failure, not a skip.
CI=true OPENCLAW_APPS_NPM_DIR=$NPM_DIR go test -run TheReactExample ./controller/ui
