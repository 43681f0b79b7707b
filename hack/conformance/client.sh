#!/usr/bin/env bash
# Every client scenario without auth that a revision requires: hack/conformance/client.sh [PATTERN]
# The controller is the client. The Go SDK's fixture agent gives it its work.
source "$(dirname "$0")/scenarios.bash"

go build -C "$ROOT" -o "$SCRATCH/" \
  ./hack/conformance/clientdriver github.com/modelcontextprotocol/go-sdk/conformance/everything-client

# runs prints "SCENARIO --spec-version REVISION" for each run.
runs() {
  local revision
  for revision in 2025-11-25 2026-07-28; do
    sed -n "/^client:/,/^not_scored:/s|^  - \([^/ ]*\)\$|\1 --spec-version $revision|p" "$suite/requirements/$revision.yaml"
    echo "json-schema-2020-12-preservation --spec-version $revision" # added after both were released
  done
}

run_scenarios "$SCRATCH/clientdriver" "$SCRATCH/everything-client" < <(runs | grep -e "${1:-.}")
