#!/usr/bin/env bash
# Every server scenario that a revision requires, through /mcp/<name>, with the Go SDK's fixture
# behind the controller over stdio and over HTTP: hack/conformance/server.sh [PATTERN]
# PATTERN keeps the matching runs, which are named REVISION-TRANSPORT-SHARING.
source "$(dirname "$0")/../lib.sh"

npm_install "$ROOT/hack/conformance/authdriver"
suite=$NPM_DIR/node_modules/@modelcontextprotocol/conformance
fixture=$SCRATCH/fixture
(cd "$ROOT" && go build -o "$fixture" github.com/modelcontextprotocol/go-sdk/conformance/everything-server)

# Scenarios change the fixture's lists, so each run over HTTP has a fixture of its own.
# serve_fixture RUN sets FIXTURE_URL. With sessions the fixture is legacy, and without them modern.
serve_fixture() {
  local port stateless=false
  [[ $1 != 2026-07-28-* ]] || stateless=true
  port=$(free_port)
  spawn "fixture-$1" "$fixture" -http "127.0.0.1:$port" -stateless="$stateless"
  wait_for 60 port_open "$port"
  FIXTURE_URL=http://127.0.0.1:$port/mcp
}

# add_entry RUN adds the server of a run to the config.
add_entry() {
  local keys="command: $fixture"
  case $1 in
    *-http-*)
      serve_fixture "$1"
      keys="url: '$FIXTURE_URL', transport: streamable-http"
      ;;
    # On stdio, a server that speaks both eras needs a pin to be spoken to in the modern one.
    2026-07-28-*) keys+=", protocolVersion: '2026-07-28'" ;;
  esac
  [[ $1 == *-default ]] || keys+=", sharing: ${1##*-}"
  echo "    $1: {$keys}" >>"$SCRATCH/openclaw.yaml"
}

# The suite sends no token.
cat >"$SCRATCH/openclaw.yaml" <<YAML
gateway: {auth: {mode: none}}
mcp:
  servers:
YAML
runs=()
for run in {2025-11-25,2026-07-28}-{stdio,http}-{default,shared,session}; do
  [[ $run =~ ${1:-.} ]] || continue
  add_entry "$run"
  runs+=("$run")
done
((${#runs[@]})) || die "no run matches"
start_controller "$SCRATCH/openclaw.yaml"

passed=0 failed=0
for run in "${runs[@]}"; do
  revision=${run%-*-*}
  flags=(--url "$CONTROLLER_URL/mcp/$run" --requirements "$revision")
  # Expected failures are listed for one run, or for a revision and sharing on both transports.
  expected=$ROOT/hack/conformance/expected/$run.yaml
  [[ -f $expected ]] || expected=$ROOT/hack/conformance/expected/$revision-${run##*-}.yaml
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

((failed == 0)) || die "$failed of $((passed + failed)) runs failed"
step "passed: $passed runs"
