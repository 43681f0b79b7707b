#!/usr/bin/env bash
# Every server scenario that a revision requires, through /mcp/<name>, with the Go SDK's fixture
# behind the controller over stdio and over HTTP: hack/conformance/server.sh [PATTERN]
# PATTERN keeps the matching runs, which are named REVISION-TRANSPORT-SHARING.
source "$(dirname "$0")/../lib.sh"

npm_install "$ROOT/hack/conformance/authdriver"
suite=$NPM_DIR/node_modules/@modelcontextprotocol/conformance
fixture=$SCRATCH/fixture
(cd "$ROOT" && go build -o "$fixture" github.com/modelcontextprotocol/go-sdk/conformance/everything-server)

# serve_fixture STATELESS sets FIXTURE_URL. With sessions the fixture is legacy, and without them modern.
serve_fixture() {
  local port
  port=$(free_port)
  spawn "fixture-$1" "$fixture" -http "127.0.0.1:$port" -stateless="$1"
  wait_for 60 port_open "$port"
  FIXTURE_URL=http://127.0.0.1:$port/mcp
}
serve_fixture false
legacy_url=$FIXTURE_URL
serve_fixture true

# The suite sends no token. On stdio, a server that speaks both eras needs a pin to be spoken to in the modern one.
cat >"$SCRATCH/openclaw.json" <<JSON
{"gateway": {"auth": {"mode": "none"}}, "mcp": {"servers": {
  "2025-11-25-stdio-shared": {"command": "$fixture"},
  "2025-11-25-http-shared": {"url": "$legacy_url", "transport": "streamable-http"},
  "2026-07-28-stdio-shared": {"command": "$fixture", "protocolVersion": "2026-07-28"},
  "2026-07-28-http-shared": {"url": "$FIXTURE_URL", "transport": "streamable-http"},
  "2026-07-28-stdio-session": {"command": "$fixture", "protocolVersion": "2026-07-28", "sharing": "session"},
  "2026-07-28-http-session": {"url": "$FIXTURE_URL", "transport": "streamable-http", "sharing": "session"}
}}}
JSON
start_controller "$SCRATCH/openclaw.json"

passed=0 failed=0
for run in {2025-11-25,2026-07-28}-{stdio,http}-shared 2026-07-28-{stdio,http}-session; do
  [[ $run =~ ${1:-.} ]] || continue
  revision=${run%-*-*}
  flags=(--url "$CONTROLLER_URL/mcp/$run" --requirements "$revision")
  expected=$ROOT/hack/conformance/expected/$revision-${run##*-}.yaml
  [[ ! -f $expected ]] || flags+=(--expected-failures "$expected")
  if (cd "$SCRATCH" && node "$suite/dist/index.js" server "${flags[@]}") >"$SCRATCH/output" 2>&1; then
    required=$(sed -n '/^server:/,/^client:/s/^  - \(.*\)/✓ \1:/p' "$suite/requirements/$revision.yaml")
    echo "ok    $run: $(grep -cF "$required" "$SCRATCH/output") of $(grep -c . <<<"$required") required scenarios pass"
    passed=$((passed + 1))
  else
    echo "FAIL  $run"
    cat "$SCRATCH/output"
    failed=$((failed + 1))
  fi
done
stop_controller

((passed + failed)) || die "no run matches"
((failed == 0)) || die "$failed of $((passed + failed)) runs failed"
step "passed: $passed runs"
