apiVersion: mcp.openclaw.dev/v1alpha1
kind: MCPServer
metadata:
  name: docs
spec:
  # Put in your own server's address, then enable it.
  enabled: false
  url: https://docs.example.com/mcp
  transport: streamable-http
  headers:
    Authorization: Bearer ${DOCS_TOKEN}
  toolFilter:
    include: [search, read_*]
