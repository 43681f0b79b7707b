#!/usr/bin/env bash
# The official React example of an MCP App, rendered by the Control UI in headless Chromium.
source "$(dirname "$0")/../lib.sh"

npm_install "$ROOT/hack/interop/apps"
cd "$ROOT"
# With CI=true a missing browser is a failure, not a skip.
CI=true OPENCLAW_APPS_NPM_DIR=$NPM_DIR go test -run TheReactExample ./controller/ui
