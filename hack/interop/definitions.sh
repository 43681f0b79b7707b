#!/usr/bin/env bash
# A server that lists broken tools, prompts and resources, beside healthy ones. The official TypeScript SDK
# judges whether the pool is still usable.
source "$(dirname "$0")/../lib.sh"

# The suite uses the SDK and the reference servers that servers.sh pins.
npm_install "$ROOT/hack/interop"
ln -s "$NPM_DIR/node_modules" "$SCRATCH/node_modules"
cp "$ROOT"/hack/interop/definitions/*.mjs "$SCRATCH"
packages=$NPM_DIR/node_modules/@modelcontextprotocol
node=$(command -v node)

mkdir "$SCRATCH/files"
cat >"$SCRATCH/openclaw.json" <<JSON
{"mcp": {"servers": {
  "bad": {"command": "$node", "args": ["$SCRATCH/server.mjs", "bad"]},
  "mutants": {"command": "$node", "args": ["$SCRATCH/server.mjs", "mutants"], "env": {"SEED": "${SEED:-1}"}},
  "good": {"command": "$node", "args": ["$SCRATCH/server.mjs", "good"]},
  "everything": {"command": "$node", "args": ["$packages/server-everything/dist/index.js", "stdio"]},
  "files": {"command": "$node", "args": ["$packages/server-filesystem/dist/index.js", "$SCRATCH/files"]},
  "memory": {"command": "$node", "args": ["$packages/server-memory/dist/index.js"]}
}}}
JSON
start_controller "$SCRATCH/openclaw.json"

step "the TypeScript client"
CONTROLLER_URL=$CONTROLLER_URL node "$SCRATCH/check.mjs"
stop_controller
