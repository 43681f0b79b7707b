#!/usr/bin/env bash
# Runs our bridge against OpenClaw's Gateway, OpenClaw's bridge against our Gateway, and the same
# /tools/invoke requests against both Gateways. Linux only: once installed, OpenClaw runs in a
# network namespace of its own, where it can reach nothing but the mocks.
source "$(dirname "$0")/../lib.sh"

need_openclaw
npm_install "$ROOT/hack/interop/openclaw"

if [[ ${1:-} != --isolated ]]; then
  command -v ip >/dev/null && unshare --map-root-user --net true ||
    die "this suite needs Linux user namespaces, and the programs unshare and ip"
  unshare --map-root-user --net bash "$0" --isolated
  exit
fi
ip link set lo up
# Seen from this address our bridge is a remote device, which has to be paired.
export REMOTE_HOST=10.0.0.1
ip address add "$REMOTE_HOST/32" dev lo

export HOME=$SCRATCH/home SCRATCH
mkdir "$HOME"
unset "${!OPENCLAW_GATEWAY_@}" OPENCLAW_HOME OPENCLAW_STATE_DIR OPENCLAW_CONFIG_PATH
unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy
export OPENCLAW_DISABLE_BONJOUR=1 OPENCLAW_NO_AUTO_UPDATE=1 OPENCLAW_NO_RESPAWN=1 DO_NOT_TRACK=1
export REAL_CLI=$NPM_DIR/node_modules/openclaw/openclaw.mjs REAL_STATE=$SCRATCH/real
export REAL_TOKEN=real-gateway-token-0123456789 WEBHOOK_SECRET=webhook-secret-0123456789

MOCK_PORT=$(free_port)
spawn mock node "$NPM_DIR/mock.mjs" "$MOCK_PORT"
wait_for 30 port_open "$MOCK_PORT"
REAL_PORT=$(free_port)
export MOCK_URL=http://127.0.0.1:$MOCK_PORT REAL_PORT

mkdir "$REAL_STATE"
cat >"$REAL_STATE/openclaw.json" <<JSON
{
  "gateway": {"mode": "local", "bind": "lan", "port": $REAL_PORT, "controlUi": {"enabled": false},
    "auth": {"mode": "token", "token": "$REAL_TOKEN"}, "tools": {"deny": ["sessions_history"]}},
  "discovery": {"mdns": {"mode": "off"}}, "update": {"checkOnStart": false},
  "plugins": {"allow": ["telegram"], "slots": {"memory": "none"}},
  "tools": {"exec": {"host": "gateway", "mode": "ask"}},
  "session": {"dmScope": "per-channel-peer"}, "commands": {"ownerAllowFrom": ["telegram:1001"]},
  "channels": {"telegram": {"botToken": "1:mock", "apiRoot": "$MOCK_URL", "dmPolicy": "allowlist",
    "allowFrom": ["1001", "1002"], "streaming": {"mode": "off"}}},
  "agents": {"defaults": {"model": {"primary": "mock/m"}, "heartbeat": {"every": "0m"}, "skipBootstrap": true}},
  "models": {"catalogRefresh": {"enabled": false}, "providers": {"mock":
    {"baseUrl": "$MOCK_URL/v1", "apiKey": "x", "api": "openai-completions", "models": [{"id": "m", "name": "m"}]}}}
}
JSON
cat >"$SCRATCH/ours.json" <<JSON
{
  "gateway": {"tools": {"deny": ["sessions_history"]}},
  "channels": {"webhook": {"secret": "$WEBHOOK_SECRET", "url": "$MOCK_URL/replies", "allowFrom": ["ada", "bob"]}},
  "commands": {"ownerAllowFrom": ["webhook:ada"]},
  "mcp": {"servers": {"guarded": {"command": "node", "args": ["$NPM_DIR/guarded.mjs"], "requireApproval": ["*"]}}}
}
JSON

step "starting OpenClaw's Gateway"
spawn real-gateway env OPENCLAW_STATE_DIR="$REAL_STATE" node "$REAL_CLI" gateway run
real_pid=$SPAWNED_PID
real_ready() {
  kill -0 "$real_pid" || die "OpenClaw's Gateway exited"
  curl --fail --silent --max-time 10 "http://127.0.0.1:$REAL_PORT/readyz"
}
wait_for 300 real_ready

failed=
suite() { node --test-reporter=spec "$NPM_DIR/$1.mjs" || failed+=" $1"; }

suite our-bridge
start_controller "$SCRATCH/ours.json"
export CONTROLLER_URL
suite invoke
stop "$real_pid" || true
suite their-bridge
stop_controller
[[ -z $failed ]] || die "failed:$failed"
