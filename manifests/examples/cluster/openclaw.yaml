# Each key of the Secret openclaw-mcp is a file in /run/secrets/openclaw.
gateway:
  auth:
    token: {source: file, id: /run/secrets/openclaw/gateway-token}
mcp:
  servers:
    docs:
      url: https://docs.example.com/mcp
      transport: streamable-http
      headers:
        # The file holds the whole value, "Bearer " included.
        Authorization: {source: file, id: /run/secrets/openclaw/docs-authorization}
