// Runs oidc-provider and, behind it, an MCP server that checks each token by introspection.
// It prints the server's URL, and then a line for each event at the issuer.
// Usage: node world.mjs PUBLIC_KEY_FILE
import { createPublicKey } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import Provider, { errors } from "oidc-provider";

const tokenSeconds = 4;

async function listen() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return [server, `http://127.0.0.1:${server.address().port}`];
}
const [issuerServer, issuer] = await listen();
const [mcpServer, origin] = await listen();
const resource = `${origin}/mcp`;
const metadataPath = "/.well-known/oauth-protected-resource/mcp";

const machine = { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };
const provider = new Provider(issuer, {
  clients: [
    { ...machine, client_id: "server", client_secret: "server-secret" },
    { ...machine, client_id: "robot", client_secret: "robot secret+1" },
    {
      ...machine,
      client_id: "signer",
      token_endpoint_auth_method: "private_key_jwt",
      jwks: { keys: [createPublicKey(readFileSync(process.argv[2])).export({ format: "jwk" })] },
    },
  ],
  rotateRefreshToken: true,
  features: {
    registration: { enabled: true },
    revocation: { enabled: true },
    clientCredentials: { enabled: true },
    introspection: { enabled: true, allowedPolicy: (_, client) => client.clientId === "server" },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo(_, asked) {
        if (asked !== resource) throw new errors.InvalidTarget();
        return { scope: "tools", audience: resource, accessTokenTTL: tokenSeconds, accessTokenFormat: "opaque" };
      },
    },
  },
  ttl: { AccessToken: tokenSeconds, ClientCredentials: tokenSeconds },
});
provider.on("grant.success", (ctx) => console.log(`granted ${ctx.oidc.params.grant_type}`));
provider.on("grant.error", (_, error) => console.log(`refused ${error.error}: ${error.error_detail ?? error.error_description}`));
provider.on("grant.revoked", () => console.log("revoked"));
issuerServer.on("request", provider.callback());

async function introspect(request) {
  const token = request.headers.authorization?.replace(/^Bearer /, "");
  if (!token) return {};
  const response = await fetch(`${issuer}/token/introspection`, {
    method: "POST",
    headers: { authorization: `Basic ${btoa("server:server-secret")}` },
    body: new URLSearchParams({ token }),
  });
  return response.json();
}

mcpServer.on("request", async (request, response) => {
  if (request.url === metadataPath) {
    response.setHeader("content-type", "application/json");
    return response.end(JSON.stringify({ resource, authorization_servers: [issuer], scopes_supported: ["tools"] }));
  }
  const token = await introspect(request);
  if (!token.active || token.aud !== resource || token.scope !== "tools") {
    return response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${origin}${metadataPath}"` }).end();
  }
  if (request.method !== "POST") return response.writeHead(405).end();
  const server = new McpServer({ name: "protected", version: "1" });
  server.registerTool("whoami", {}, () => ({ content: [{ type: "text", text: `you are ${token.sub ?? token.client_id}` }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  response.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
console.log(`serving ${resource}`);
