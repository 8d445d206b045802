// A small REST API that knows nothing of MCP. examples/billing.yaml describes it.
// Usage: BILLING_TOKEN=SECRET node billing.js PORT
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const port = Number(process.argv[2]);
const invoices = new Map([["INV-1", { id: "INV-1", total: 25000, refunded: 0 }]]);

async function answer(request) {
  if (request.headers.authorization !== `Bearer ${process.env.BILLING_TOKEN}`) return [401, { error: "Wrong token" }];
  const [, id, refunds] = request.url.match(/^\/invoices\/([^/]+)(\/refunds)?$/) ?? [];
  const invoice = invoices.get(id);
  if (!invoice) return [404, { error: "No such invoice" }];
  if (request.method !== (refunds ? "POST" : "GET")) return [405, { error: "Wrong method" }];
  if (refunds) {
    const { amount } = await json(request);
    if (!(amount > 0 && amount <= invoice.total - invoice.refunded)) return [422, { error: "That much can't be refunded" }];
    invoice.refunded += amount;
  }
  return [200, invoice];
}

createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => [400, { error: error.message }]);
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
}).listen(port, "127.0.0.1", () => console.log(`The billing API is at http://127.0.0.1:${port}`));
