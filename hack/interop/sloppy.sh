#!/usr/bin/env bash
# Servers that bend the protocol. The official TypeScript and Python clients and the controller each
# try to connect, list and call. The controller must succeed wherever either of the others does.
source "$(dirname "$0")/../lib.sh"

suite=$ROOT/hack/interop/sloppy
venv=$CACHE/venv/sloppy

# need_python_sdk installs the pinned Python packages once.
need_python_sdk() {
  cmp -s "$suite/requirements.txt" "$venv/.installed" && return
  python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    conda_install python python=3.12
  step "installing the Python SDK"
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$suite/requirements.txt"
  cp "$suite/requirements.txt" "$venv/.installed"
}

need_python_sdk
npm_install "$suite"
port=$(free_port)
spawn server node "$NPM_DIR/server.mjs" "$port" "$SCRATCH/openclaw.json"
wait_for 30 port_open "$port"
start_controller "$SCRATCH/openclaw.json"

step "the Python client"
"$venv/bin/python" "$suite/client.py" "$SCRATCH/openclaw.json" >"$SCRATCH/python.json"

step "the TypeScript client and the controller"
# Some servers never become ready, so this only gives the others time to.
"$OPENCLAW_BIN" mcp wait --timeout 8s >/dev/null 2>&1 || true
CONTROLLER_URL=$CONTROLLER_URL node "$NPM_DIR/compare.mjs" "$SCRATCH/openclaw.json" "$SCRATCH/python.json"
stop_controller
