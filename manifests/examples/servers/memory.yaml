# One file a server, read with: openclaw gateway run --manifests manifests/examples/servers
# The controller reads these from a folder. They are not objects of a Kubernetes cluster.
apiVersion: mcp.openclaw.dev/v1alpha1
kind: MCPServer
metadata:
  name: memory
spec:
  command: npx
  args: [-y, "@modelcontextprotocol/server-memory@2026.8.31"]
  env:
    MEMORY_FILE_PATH: ${HOME}/memory.jsonl
  # The server keeps one file, so one process serves everybody, and two never run at once.
  sharing: shared
  rollout: recreate
  connectionTimeoutMs: 120000
