#!/usr/bin/env bash
# Two controllers with one configured token stand behind round-robin proxies that follow /readyz
# and never retry. Each is restarted twice, in turn, under load. No call may fail, or run twice.
source "$(dirname "$0")/../lib.sh"

need_openclaw
need_node
go build -C "$ROOT" -o "$SCRATCH/faulty" ./hack/faulty/cmd/faulty
od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$SCRATCH/token"
cat >"$SCRATCH/openclaw.yaml" <<YAML
gateway:
  auth:
    token: {source: file, id: token}
mcp:
  servers:
    work: {command: $SCRATCH/faulty, args: [--tag, "\${REPLICA}", --journal, $SCRATCH/journal, --start-delay, 300ms]}
YAML
ports=("$(free_port)" "$(free_port)") pids=() starts=0
logged() { (($(grep -c "^$2" "$SCRATCH/$1.log") >= $3)); }

# start INDEX runs a replica on a new state folder, as a new pod has, and waits until the proxies use it.
start() {
  starts=$((starts + 1))
  spawn "replica$starts" env -u OPENCLAW_GATEWAY_TOKEN REPLICA="$starts" OPENCLAW_STATE_DIR="$SCRATCH/state$starts" \
    "$OPENCLAW_BIN" gateway run --config "$SCRATCH/openclaw.yaml" --port "${ports[$1]}" --shutdown-delay 3s
  pids[$1]=$SPAWNED_PID
  wait_for 60 logged proxy up "$starts"
}

spawn proxy node "$ROOT/hack/interop/replicas/proxy.mjs" "${ports[@]}"
start 0
start 1
read -r _ by_request by_connection < <(grep '^listening' "$SCRATCH/proxy.log")
spawn load node "$ROOT/hack/interop/replicas/load.mjs" "$SCRATCH" "$by_request" "$by_connection"
load=$SPAWNED_PID

# Two proxies times two routes.
wait_for 60 logged load "reached 1 " 4
wait_for 60 logged load "reached 2 " 4
for index in 0 1 0 1; do
  step "restarting replica $index"
  stop "${pids[index]}" || die "the controller exited with status $?"
  start "$index"
  wait_for 60 logged load "reached $starts " 2
done
stop "$load" || die "calls failed"
tail -n 1 "$SCRATCH/load.log"
