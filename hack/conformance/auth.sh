#!/usr/bin/env bash
# The conformance suite's auth/* client scenarios, through the real login command:
#   hack/conformance/auth.sh [PATTERN]
# Each required scenario runs once for each revision that requires it. Then come those of
# revision 2025-03-26 and the extensions that we implement. PATTERN keeps the matching ones.
source "$(dirname "$0")/scenarios.bash"

(cd "$ROOT" && go build -o "$SCRATCH/authdriver" ./hack/conformance/authdriver)

# runs prints "SCENARIO [FLAG...]" for each run.
runs() {
  local revision
  for revision in 2025-11-25 2026-07-28; do
    sed -n "s|^  - \(auth/[^ ]*\).*|\1 --spec-version $revision|p" "$suite/requirements/$revision.yaml"
  done
  printf 'auth/2025-03-26-oauth-%s --spec-version 2025-03-26\n' metadata-backcompat endpoint-fallback
  printf 'auth/%s\n' client-credentials-basic client-credentials-jwt enterprise-managed-authorization
}

run_scenarios "$SCRATCH/authdriver" < <(runs | grep -e "${1:-.}")
