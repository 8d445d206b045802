// Checks the output of `toolgate servers inspect --json`, on standard input, with the TypeScript 1.x SDK.
import { json } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";

// Ajv warns of each format that it doesn't know, though JSON Schema allows any.
const { warn } = console;
console.warn = (message, ...rest) => /^unknown format /.test(message) || warn(message, ...rest);

async function listRefusals(tools) {
  const server = new Server({ name: "inspected", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  const client = new Client({ name: "interop", version: "1" });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  try {
    await client.listTools();
    return [];
  } catch (error) {
    return [`the list: ${error.message}`];
  } finally {
    await client.close();
  }
}

// The client itself compiles only output schemas.
function schemaRefusals({ name, inputSchema }) {
  try {
    // A new validator each time, so that no schema can lean on another's `$id`.
    new AjvJsonSchemaValidator().getValidator(inputSchema);
    return [];
  } catch (error) {
    return [`${name}: ${error.message}`];
  }
}

const { items } = await json(process.stdin);
if (items.length === 0) throw new Error("the input has no files");
for (const { file, tools } of items) {
  const definitions = tools.map((tool) => tool.definition);
  const refusals = [...(await listRefusals(definitions)), ...definitions.flatMap(schemaRefusals)];
  const verdict = refusals.length ? `refused: ${refusals.join("; ").replace(/\s+/g, " ")}` : "accepted";
  console.log(`${file}: ${tools.length} tools, ${verdict}`);
  if (refusals.length) process.exitCode = 1;
}
