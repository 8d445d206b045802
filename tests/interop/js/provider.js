// An OpenID provider. Clients register with their `groups`, and get JWTs for any resource.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import Provider from "oidc-provider";

const [cert, key] = process.argv.slice(2).map((path) => readFileSync(path));
const server = createServer({ cert, key }).listen(0, "127.0.0.1");
await once(server, "listening");

const issuer = `https://127.0.0.1:${server.address().port}`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer, {
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_context, audience) => ({ audience, scope: "", accessTokenFormat: "jwt" }),
    },
  },
  extraClientMetadata: { properties: ["groups"] },
  extraTokenClaims: (context) => ({ groups: context.oidc.client.groups }),
  ttl: { ClientCredentials: 600 },
});

server.on("request", provider.callback());
console.log(`listening at ${issuer}`);
