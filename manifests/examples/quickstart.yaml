# One real MCP server that Go alone can start: the SDK's knowledge-graph example.
# Edit this file while the controller runs, and watch the change roll out.
mcp:
  servers:
    memory:
      command: go
      args: [run, github.com/modelcontextprotocol/go-sdk/examples/server/memory@v1.8.0]
      # The first start compiles the server.
      connectionTimeoutMs: 180000
