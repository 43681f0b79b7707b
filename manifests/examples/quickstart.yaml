# One real MCP server that Go alone can start: the SDK's knowledge-graph example.
# Edit this file while the controller runs, and watch the change roll out.
mcp:
  servers:
    memory:
      command: go
      args: [run, github.com/modelcontextprotocol/go-sdk/examples/server/memory]
      # The repository's go.mod pins the SDK. A relative path starts at this file.
      cwd: ../..
      # Every agent and command sees the same graph. By default each would get a process of its own.
      sharing: shared
      # The first start compiles the server.
      connectionTimeoutMs: 180000
