# An overlay to copy, and to give to kubectl apply -k or to a Flux Kustomization.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mcp
resources:
  - ../../kubernetes
# Leave this out if the cluster has no Prometheus Operator.
components:
  - ../../kubernetes/monitoring
images:
  - {name: openclaw-mcp, newName: registry.example.com/openclaw-mcp, newTag: v1.2.3}
configMapGenerator:
  - name: openclaw-mcp
    behavior: replace
    files: [openclaw.yaml]
    options:
      disableNameSuffixHash: true
