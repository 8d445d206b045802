// Drives an official TypeScript client. harness/clients.py describes the input and the output.
import { createInterface } from "node:readline";
import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { Sdk, Transport, options } = {
  1: { Sdk: Client, Transport: StreamableHTTPClientTransport },
  2: {
    Sdk: v2.Client,
    Transport: v2.StreamableHTTPClientTransport,
    options: { versionNegotiation: { mode: "auto" } },
  },
}[process.argv[2]];

async function visit({ url, headers, call }) {
  const client = new Sdk({ name: "interop", version: "1" }, options);
  const transport = new Transport(new URL(url), { requestInit: { headers } });
  await client.connect(transport);
  try {
    const report = { revision: transport.protocolVersion, tools: (await client.listTools()).tools };
    if (call) {
      try {
        report.result = await client.callTool(call);
      } catch (error) {
        if (typeof error.code !== "number") throw error;
        report.error = { code: error.code, message: error.message, data: error.data };
      }
    }
    await transport.terminateSession();
    return report;
  } finally {
    await client.close();
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await visit(JSON.parse(line)).catch((error) => ({ failure: error.stack }))));
}
