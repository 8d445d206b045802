// An MCP client on the official TypeScript SDK. It is given only a URL, and the SDK finds out how to sign in.
// Usage: node client.js URL                  lists the tools
//        node client.js URL TOOL ARGUMENTS   calls a tool, with its arguments as JSON
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [url, name, argumentsJson = "{}"] = process.argv.slice(2);

// The SDK leaves two things to the application: keeping the tokens, and receiving the browser's redirect.
const LOGIN_FILE = "login.json";
const login = existsSync(LOGIN_FILE) ? JSON.parse(readFileSync(LOGIN_FILE, "utf8")) : {};
const save = (change) => writeFileSync(LOGIN_FILE, JSON.stringify(Object.assign(login, change)), { mode: 0o600 });

const listener = createServer((_request, response) => {
  response.writeHead(200, { Connection: "close" }).end("Signed in. Go back to the terminal.");
});
await once(listener.listen(0, "127.0.0.1"), "listening");
const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;
const state = randomUUID();

const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: "Tutorial client",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  },
  state: () => state,
  clientInformation: () => login.client,
  saveClientInformation: (client) => save({ client }),
  tokens: () => login.tokens,
  saveTokens: (tokens) => save({ tokens }),
  codeVerifier: () => login.verifier,
  saveCodeVerifier: (verifier) => save({ verifier }),
  discoveryState: () => login.discovery,
  saveDiscoveryState: (discovery) => save({ discovery }),
  redirectToAuthorization: (link) => console.log(`Open this link to sign in:\n${link}`),
};

const client = new Client({ name: "tutorial", version: "1" }, { versionNegotiation: { mode: "auto" } });
const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });

const transport = newTransport();
try {
  await client.connect(transport);
} catch (error) {
  if (!(error instanceof UnauthorizedError)) throw error;
  const [request] = await once(listener, "request");
  const response = new URL(request.url, redirectUrl).searchParams;
  if (response.get("state") !== state) throw new Error("The redirect belongs to another sign-in", { cause: error });
  await transport.finishAuth(response);
  await client.close();
  await client.connect(newTransport());
}
listener.close().closeAllConnections();

try {
  if (name) {
    const { content } = await client.callTool({ name, arguments: JSON.parse(argumentsJson) });
    for (const block of content) console.log(block.text ?? block);
  } else {
    for (const tool of (await client.listTools()).tools) console.log(tool.name);
  }
} catch (error) {
  console.log(error.message);
}
await client.close();
