// proxy.mjs PORT... balances over the backends whose /readyz is true, and never retries. It listens
// twice: to balance each request, as an ingress does, and each connection, as a Kubernetes Service does.
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

const host = "127.0.0.1";
const backends = process.argv.slice(2).map((port) => ({ port, ready: false }));

function roundRobin() {
  let turn = 0;
  return () => {
    const ready = backends.filter((backend) => backend.ready);
    return (ready[turn++ % ready.length] ?? backends[0]).port;
  };
}

const nextForRequest = roundRobin();
const byRequest = http.createServer((request, response) => {
  const { method, url: path, headers } = request;
  const forwarded = http.request({ host, port: nextForRequest(), method, path, headers }, (reply) => {
    const { connection, ...endToEnd } = reply.headers;
    pipeline(reply, response.writeHead(reply.statusCode, endToEnd), () => {});
  });
  request.pipe(forwarded).on("error", (error) => response.destroy(error));
});

const nextForConnection = roundRobin();
const byConnection = net.createServer({ noDelay: true }, (client) => {
  pipeline(client, net.connect({ host, port: nextForConnection(), noDelay: true }), client, () => {});
});

await Promise.all([byRequest, byConnection].map((server) => once(server.listen(0, host), "listening")));
console.log(`listening ${byRequest.address().port} ${byConnection.address().port}`);

for (; ; await sleep(100)) {
  for (const backend of backends) {
    const ready = await fetch(`http://${host}:${backend.port}/readyz`, { method: "HEAD" }).then((reply) => reply.ok, () => false);
    if (ready !== backend.ready) console.log(ready ? "up" : "down", backend.port);
    backend.ready = ready;
  }
}
