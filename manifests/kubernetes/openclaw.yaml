gateway:
  auth:
    token: {source: file, id: /run/secrets/openclaw/gateway-token}
mcp:
  servers: {}
