apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: openclaw-mcp
spec:
  # Replicas leave one at a time. minAvailable would block every node drain while there is only one.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: openclaw-mcp
