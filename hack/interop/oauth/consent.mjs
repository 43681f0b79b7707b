// Fills in oidc-provider's login and consent pages, and prints the URL that leads back to the client.
// Usage: node consent.mjs AUTHORIZATION_URL USER
const [start, login] = process.argv.slice(2);
const cookies = new Map();
let url = new URL(start);
let body;

for (let hops = 0; url.origin === new URL(start).origin; hops++) {
  const cookie = [...cookies.values()].join("; ");
  const response = await fetch(url, { method: body ? "POST" : "GET", body, headers: { cookie }, redirect: "manual" });
  for (const line of response.headers.getSetCookie()) cookies.set(line.split("=")[0], line.split(";")[0]);
  const page = await response.text();
  const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
  const next = response.headers.get("location");
  if (hops > 20 || !(prompt || next)) throw new Error(`stuck at ${url}: ${page}`);
  body = prompt && new URLSearchParams({ prompt, login, password: "any" });
  url = new URL(next ?? url, url);
}
console.log(url.href);
