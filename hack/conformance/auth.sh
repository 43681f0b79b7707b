#!/usr/bin/env bash
# The conformance suite's auth/* client scenarios, through the real login command:
#   hack/conformance/auth.sh [PATTERN]
# Each required scenario runs once for each revision that requires it. Then come those of
# revision 2025-03-26 and the extensions that we implement. PATTERN keeps the matching ones.
source "$(dirname "$0")/../lib.sh"

need_openclaw
npm_install "$ROOT/hack/conformance/authdriver"
suite=$NPM_DIR/node_modules/@modelcontextprotocol/conformance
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

passed=0 failed=0
while read -r -a run; do
  if (cd "$SCRATCH" && node --import "$NPM_DIR/loopback.mjs" "$suite/dist/index.js" client \
    --command "$SCRATCH/authdriver" --scenario "${run[@]}") </dev/null >"$SCRATCH/output" 2>&1; then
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
