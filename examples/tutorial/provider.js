// A stand-in for a company's identity provider. Any password works, so it is only for the tutorial.
// Usage: node provider.js PORT GATEWAY_URL
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const [port, gateway] = process.argv.slice(2);
const issuer = `http://127.0.0.1:${port}`;
const accounts = new Map([
  ["support1", { email: "support1@example.com", groups: ["support"] }],
  ["finance1", { email: "finance1@example.com", groups: ["finance"] }],
]);

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer, {
  clients: [
    {
      client_id: "toolgate",
      client_secret: "tutorial-client-secret",
      redirect_uris: [`${gateway}/oauth/callback`],
      grant_types: ["authorization_code", "refresh_token"],
    },
  ],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  claims: { profile: ["groups"], email: ["email"] },
  // Any other name signs in too, as someone who is in no group.
  findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, groups: [], ...accounts.get(sub) }) }),
  issueRefreshToken: () => true,
});

provider.listen(Number(port), "127.0.0.1", () => console.log(`The provider is at ${issuer}`));
