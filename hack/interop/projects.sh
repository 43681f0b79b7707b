#!/usr/bin/env bash
# Claude Code and Codex each work in two projects at once, driven by a mock model, with real file,
# git and browser servers. They do so through "mcp proxy" with default settings, and again with no
# controller, and the model must see the same both times. Linux only, since it runs off the network.
source "$(dirname "$0")/../lib.sh"

command -v chromium >/dev/null || die "put chromium on PATH"
need_openclaw
npm_install "$ROOT/hack/interop/clients"
clients=$NPM_DIR/node_modules
npm_install "$ROOT/hack/interop/projects"
uvx_fetch mcp-server-git
isolate UV_PYTHON="$UV_PYTHON"

CHROMIUM=$(command -v chromium) CLIENTS=$clients PYTHON_PINS=$PYTHON_PINS SCRATCH=$SCRATCH node "$NPM_DIR/projects.mjs"
