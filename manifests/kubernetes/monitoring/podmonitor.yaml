apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: openclaw-mcp
spec:
  # The rules expect job="openclaw-mcp".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: openclaw-mcp
  podMetricsEndpoints:
    - port: metrics
