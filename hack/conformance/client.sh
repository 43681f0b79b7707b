#!/usr/bin/env bash
# Every client scenario without auth that a revision requires: hack/conformance/client.sh [PATTERN]
# The controller is the client, with default settings. The Go SDK's fixture agent gives it its work.
source "$(dirname "$0")/../lib.sh"

need_openclaw
npm_install "$ROOT/hack/conformance/authdriver"
suite=$NPM_DIR/node_modules/@modelcontextprotocol/conformance
(cd "$ROOT" && go build -o "$SCRATCH/" ./hack/conformance/clientdriver github.com/modelcontextprotocol/go-sdk/conformance/everything-client)

# runs prints "SCENARIO --spec-version REVISION" for each run.
runs() {
  local revision
  for revision in 2025-11-25 2026-07-28; do
    sed -n "/^client:/,/^not_scored:/s|^  - \([^/ ]*\)\$|\1 --spec-version $revision|p" "$suite/requirements/$revision.yaml"
    echo "json-schema-2020-12-preservation --spec-version $revision" # added after both were released
  done
}

passed=0 failed=0
while read -r -a run; do
  if (cd "$SCRATCH" && node --import "$NPM_DIR/loopback.mjs" "$suite/dist/index.js" client \
    --command "$SCRATCH/clientdriver $SCRATCH/everything-client" --scenario "${run[@]}") </dev/null >"$SCRATCH/output" 2>&1; then
    echo "ok    ${run[*]}"
    passed=$((passed + 1))
  else
    echo "FAIL  ${run[*]}"
    tail -n 60 "$SCRATCH/output"
    failed=$((failed + 1))
  fi
done < <(runs | grep -e "${1:-.}")

((passed + failed)) || die "no scenario matches"
((failed == 0)) || die "$failed of $((passed + failed)) runs failed"
step "passed: $passed runs"
