# What the two scripts of client scenarios share. It is sourced, not run.
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

need_openclaw
npm_install "$ROOT/hack/conformance/authdriver"
suite=$NPM_DIR/node_modules/@modelcontextprotocol/conformance

# run_scenarios COMMAND runs each "SCENARIO [FLAG...]" line of its input against a driver, and fails unless all pass.
run_scenarios() {
  local run passed=0 failed=0
  while read -r -a run; do
    if (cd "$SCRATCH" && node --import "$NPM_DIR/loopback.mjs" "$suite/dist/index.js" client \
      --command "$1" --scenario "${run[@]}") </dev/null >"$SCRATCH/output" 2>&1; then
      echo "ok    ${run[*]}"
      passed=$((passed + 1))
    else
      echo "FAIL  ${run[*]}"
      tail -n 60 "$SCRATCH/output"
      failed=$((failed + 1))
    fi
  done
  ((passed + failed)) || die "no scenario matches"
  ((failed == 0)) || die "$failed of $((passed + failed)) runs failed"
  step "passed: $passed runs"
}
