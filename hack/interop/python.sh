#!/usr/bin/env bash
# The reference servers for git and time, which are written in Python, started by uvx behind the
# controller with default settings. Linux only, since it runs off the network.
source "$(dirname "$0")/../lib.sh"

need_openclaw
npm_install "$ROOT/hack/interop"
uvx_fetch mcp-server-git mcp-server-time
isolate UV_PYTHON="$UV_PYTHON"

cat >"$SCRATCH/openclaw.yaml" <<YAML
mcp:
  servers:
    git: {command: uvx, args: [--offline, --constraints, "$PYTHON_PINS", mcp-server-git, --repository, .]}
    time: {command: uvx, args: [--offline, --constraints, "$PYTHON_PINS", mcp-server-time]}
YAML
cd "$SCRATCH"
start_controller "$SCRATCH/openclaw.yaml"

PYTHON_PINS=$PYTHON_PINS SCRATCH=$SCRATCH node "$NPM_DIR/python.mjs"

stop_controller
