#!/usr/bin/env bash
# Gives the base and the example overlay to a real kube-apiserver, as a server-side dry run under the
# restricted Pod Security Standard. No pod runs, so it then starts the binary with the Deployment's
# arguments, on folders laid out as the kubelet does. Linux only.
#
# MONITORING_CRDS may name a folder of the Prometheus Operator's CRDs. Without it, stand-ins with no
# schema take their place, and the specs of the PodMonitor and the PrometheusRule go unchecked.
source "$(dirname "$0")/../lib.sh"

need_openclaw
need_node
conda_install kubernetes etcd kubernetes-server kubernetes-client

step "starting etcd and kube-apiserver"
etcd=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port) port=$(free_port)
spawn etcd etcd --data-dir "$SCRATCH/etcd" --log-level warn --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
  --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
token=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
echo "$token,admin,admin,system:masters" >"$SCRATCH/tokens.csv"
openssl genrsa -out "$SCRATCH/accounts.key" 2048 2>/dev/null
spawn apiserver kube-apiserver --etcd-servers "$etcd" --cert-dir "$SCRATCH/certs" --token-auth-file "$SCRATCH/tokens.csv" \
  --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$port" --endpoint-reconciler-type none \
  --authorization-mode RBAC --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer https://127.0.0.1 \
  --service-account-key-file "$SCRATCH/accounts.key" --service-account-signing-key-file "$SCRATCH/accounts.key"

# Whatever cluster the user's own kubeconfig names, it is never contacted.
kube() {
  kubectl --kubeconfig /dev/null --cache-dir "$SCRATCH/kube" --server "https://127.0.0.1:$port" --token "$token" \
    --certificate-authority "$SCRATCH/certs/apiserver.crt" --namespace mcp "$@"
}
wait_for 180 kube get --raw /readyz
kube create namespace mcp
kube label namespace mcp pod-security.kubernetes.io/{enforce,warn}=restricted

stand_in() {
  kube apply -f - <<YAML
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: $2.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: $1, plural: $2}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
YAML
}
if [[ -n ${MONITORING_CRDS:-} ]]; then
  kube apply --server-side -f "$MONITORING_CRDS"
else
  stand_in PodMonitor podmonitors
  stand_in PrometheusRule prometheusrules
fi
wait_for 60 kube get podmonitors,prometheusrules

dry_run() { kube apply --server-side --dry-run=server --validate=strict --warnings-as-errors "$@"; }
step "the base"
dry_run -k "$ROOT/manifests/kubernetes"
step "the overlay, with monitoring"
dry_run -k "$ROOT/manifests/examples/cluster"

step "the same check refuses a misspelt field, and a pod that may run as root"
kubectl kustomize "$ROOT/manifests/kubernetes" >"$SCRATCH/base.yaml"
for damage in 's/readinessProbe/readynessProbe/ readynessProbe' 's/runAsNonRoot:.true// PodSecurity'; do
  ! refusal=$(sed "${damage% *}" "$SCRATCH/base.yaml" | dry_run -f - 2>&1) && [[ $refusal == *"${damage#* }"* ]] ||
    die "${damage% *} was not refused as expected: $refusal"
done

step "the Deployment's arguments, on a mounted ConfigMap and Secret"
pod=$SCRATCH/pod
# project FOLDER KEY replaces a mounted folder's content with stdin, by swapping a link.
project() {
  local version
  mkdir -p "$pod$1"
  version=$(mktemp -d "$pod$1/..XXXX")
  cat >"$version/$2"
  ln -s "${version##*/}" "$pod$1/..data_tmp"
  mv -T "$pod$1/..data_tmp" "$pod$1/..data"
  ln -sfn "..data/$2" "$pod$1/$2"
}
field() { dry_run -f "$SCRATCH/base.yaml" -o "go-template={{range .items}}{{if eq .kind \"$1\"}}$2{{end}}{{end}}"; }
field ConfigMap '{{index .data "openclaw.yaml"}}' | sed "s|/run/secrets|$pod&|" >"$SCRATCH/config"
project /etc/openclaw openclaw.yaml <"$SCRATCH/config"
project /run/secrets/openclaw gateway-token <<<"first-$token"
http=$(free_port) metrics=127.0.0.1:$(free_port)
read -ra args <<<"$(field Deployment '{{range (index .spec.template.spec.containers 0).args}}{{.}} {{end}}' | sed "s|/etc/openclaw|$pod&|")"
go build -C "$ROOT" -o "$SCRATCH/faulty" ./hack/faulty/cmd/faulty
# The later flags win, and keep it on loopback.
spawn controller env -i HOME="$pod/home" "$OPENCLAW_BIN" "${args[@]}" --bind=loopback --port="$http" --metrics-addr="$metrics"
CONTROLLER_PID=$SPAWNED_PID
for probe in $(field Deployment '{{with index .spec.template.spec.containers 0}}{{.readinessProbe.httpGet.path}} {{.livenessProbe.httpGet.path}}{{end}}'); do
  wait_for 30 curl -fsS "http://$metrics$probe"
done
calls() { curl -fsS "http://127.0.0.1:$http/tools/invoke" -H "Authorization: Bearer $1-$token" -d '{"tool":"added__whoami"}'; }
sed "s|servers: {}|servers: {added: {command: $SCRATCH/faulty}}|" "$SCRATCH/config" | project /etc/openclaw openclaw.yaml
wait_for 30 calls first
project /run/secrets/openclaw gateway-token <<<"second-$token"
wait_for 30 calls second
! calls first 2>/dev/null || die "the replaced token still works"
stop_controller
