# The metrics port asks for no token, so only the namespace "monitoring" may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: openclaw-mcp-metrics
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: openclaw-mcp
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: metrics
