# A team's config, as kept in git. It holds no secret: only the names of files and variables.
gateway:
  auth:
    token: {source: file, id: secrets/gateway-token}

mcp:
  servers:
    $include: servers.yaml

# Nobody deletes from the shared graph.
tools:
  deny: [memory__delete_*]

agents:
  list:
    - {id: main, default: true}
    # Give it its own token with: openclaw mcp token support
    - id: support
      tools:
        allow: [docs__*, tickets__*]
