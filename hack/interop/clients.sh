#!/usr/bin/env bash
# Real agents connect through "mcp proxy" and /mcp, set up by the lines that docs/agents.md gives:
# the MCP Inspector, Claude Code, Codex and Gemini CLI, none with an account. Linux only: once
# installed, they run in a network namespace of their own, where they can reach nothing but us.
source "$(dirname "$0")/../lib.sh"

need_openclaw
npm_install "$ROOT/hack/interop/clients"
[[ -n ${FAULTY:-} ]] || go build -C "$ROOT" -o "$SCRATCH/faulty" ./hack/faulty/cmd/faulty
isolate FAULTY="${FAULTY:-$SCRATCH/faulty}"

export HOME=$SCRATCH/home PATH=$SCRATCH/path:$NPM_DIR/node_modules/.bin:$PATH
export DO_NOT_TRACK=1 NO_COLOR=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1
mkdir -p "$SCRATCH/path" "$HOME"/{project,.codex,.gemini,.openclaw}
ln -s "$OPENCLAW_BIN" "$SCRATCH/path/openclaw"
# The package's own launcher for installs that run no scripts.
claude() { timeout 120 node "$NPM_DIR/node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs" "$@"; }
cat >"$HOME/.codex/config.toml" <<TOML
check_for_update_on_startup = false
[analytics]
enabled = false
TOML
cat >"$HOME/.gemini/settings.json" <<JSON
{"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
 "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}}
JSON
cd "$HOME/project"
# These two start a stdio server only from a folder that the user trusts.
echo "{\"projects\": {\"$PWD\": {\"hasTrustDialogAccepted\": true}}}" >"$HOME/.claude.json"
echo "{\"$PWD\": \"TRUST_FOLDER\"}" >"$HOME/.gemini/trustedFolders.json"

# Agents withhold most variables from their servers, so the proxy must find the controller by HOME alone.
cat >"$HOME/.openclaw/openclaw.json" <<JSON
{"mcp": {"servers": {
  "old": {"command": "$FAULTY", "args": ["--tag", "old", "--resources", "--prompts"]},
  "new": {"command": "$FAULTY", "args": ["--tag", "new", "--era", "modern"]},
  "one": {"command": "$FAULTY", "args": ["--tag", "one"], "sharing": "shared"}
}}}
JSON

# expect PATTERN... -- COMMAND... runs a command, whose output must match every pattern.
expect() {
  local patterns=() pattern output
  while [[ $1 != -- ]]; do patterns+=("$1") && shift; done
  shift
  output=$("$@" 2>&1 </dev/null) || die "$1 failed:"$'\n'"$output"
  for pattern in ${patterns[@]+"${patterns[@]}"}; do
    grep -q -e "$pattern" <<<"$output" || die "the output of $1 lacks $pattern:"$'\n'"$output"
  done
}
inspect() { timeout 120 mcp-inspector --cli "$@"; }

step "the Inspector, with no controller running"
expect old__echo new__echo mcp_status -- inspect openclaw mcp proxy --method tools/list

spawn controller env OPENCLAW_GATEWAY_TOKEN="$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n' | tee "$SCRATCH/token")" openclaw gateway run
controller=$SPAWNED_PID
wait_for 60 openclaw mcp reload
url=http://127.0.0.1:18789/mcp
TOKEN=$(cat "$SCRATCH/token")
export TOKEN
# pid_of COMMAND... prints the process that answered a call of whoami.
pid_of() { "$@" </dev/null | grep -o -m 1 'pid=[0-9]*'; }
shared_pid=$(pid_of openclaw mcp call one__whoami)
own_pid=$(pid_of openclaw mcp call old__whoami)

for era in legacy modern; do
  step "the Inspector, $era"
  expect old__echo new__echo -- inspect openclaw mcp proxy --protocol-era "$era" --method tools/list
  expect old__echo new__echo -- inspect "$url" --header "Authorization: Bearer $TOKEN" --protocol-era "$era" --method tools/list
  call=(inspect openclaw mcp proxy --protocol-era "$era" --method tools/call --tool-name)
  expect "$shared_pid tag=one" -- "${call[@]}" one__whoami
  pid=$(pid_of "${call[@]}" old__whoami)
  [[ $pid != "$own_pid" ]] || die "the Inspector was given another caller's process"
  expect tag=new -- inspect "$url" --header "Authorization: Bearer $TOKEN" --protocol-era "$era" --method tools/call --tool-name new__whoami
done

step "Claude Code"
expect -- claude mcp add --scope user viaproxy -- openclaw mcp proxy
expect -- claude mcp add --scope user --transport http viahttp "$url" --header "Authorization: Bearer $TOKEN"
expect 'viaproxy.* Connected$' 'viahttp.* Connected$' -- claude mcp list

step "Codex"
expect -- codex mcp add viaproxy -- openclaw mcp proxy
expect -- codex mcp add viahttp --url "$url" --bearer-token-env-var TOKEN
expect {viaproxy,viahttp}\ {old,new}__echo -- timeout 120 node "$NPM_DIR/codex.mjs"

step "Gemini CLI"
expect -- gemini mcp add --scope user viaproxy openclaw mcp proxy
expect -- gemini mcp add --scope user --transport http viahttp "$url" --header "Authorization: Bearer $TOKEN"
expect 'viaproxy.* Connected$' 'viahttp.* Connected$' -- timeout 120 gemini mcp list

stop "$controller" || die "the controller exited with status $?"
