// Adds a bearer token and TLS, for a client that can be given neither. It relays bytes, not parsed
// requests, so that Host, Origin and the case and padding of headers reach the gateway as they were sent.
import { once } from "node:events";
import { createServer } from "node:net";
import { connect } from "node:tls";

const gateway = new URL(process.argv[2]);
// One request for each connection leaves just one head to edit.
const added = [`Authorization: Bearer ${process.env.TOKEN}`, "Connection: close"];

function relay(client) {
  const upstream = connect({ host: gateway.hostname, port: gateway.port }).setNoDelay();
  upstream.pipe(client);
  upstream.on("error", (error) => {
    console.error(error.message);
    client.destroy();
  });
  // A closed stream is how a stateless client cancels.
  client.on("close", () => upstream.destroy());
  client.on("error", () => upstream.destroy());

  let received = "";
  client.on("data", function readHead(chunk) {
    received += chunk.toString("latin1");
    const end = received.indexOf("\r\n\r\n");
    if (end < 0) return;
    const lines = received.slice(0, end).split("\r\n");
    const kept = lines.filter((line) => !/^connection:/i.test(line));
    upstream.write([...kept, ...added].join("\r\n") + received.slice(end), "latin1");
    client.off("data", readHead).pipe(upstream);
  });
}

const server = createServer({ noDelay: true }, relay).listen(0, "127.0.0.1");
await once(server, "listening");
console.log(`listening at http://127.0.0.1:${server.address().port}`);
