// What an application gives an official TypeScript client so that it can sign its user in.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

export const openInBrowser = (url) => console.log(JSON.stringify({ open: url }));

export async function newOAuthProvider(name) {
  const server = createServer((_request, response) => response.end("Signed in.")).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const redirectUrl = `http://127.0.0.1:${server.address().port}/callback`;
  const kept = {};
  return {
    redirectUrl,
    clientMetadata: {
      client_name: name,
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    state: () => (kept.state = randomUUID()),
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => (kept.discovery = discovery),
    redirectToAuthorization(url) {
      kept.callback = once(server, "request");
      openInBrowser(url);
    },
    async authorizationResponse() {
      const [request] = await kept.callback;
      const response = new URL(request.url, redirectUrl).searchParams;
      if (response.get("state") !== kept.state) throw new Error(`another sign-in's response: ${response}`);
      return response;
    },
  };
}
