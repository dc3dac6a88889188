// Runs oidc-provider with its own sign-in and consent pages, which take any password.
// Usage: node provider.mjs PORT ACCOUNTS_FILE CONSOLE_URL
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [port, accountsFile, consoleURL] = process.argv.slice(2);

/**
 * Reads the file each time, so that a test can change an account.
 * @param {unknown} _
 * @param {string} sub
 */
function findAccount(_, sub) {
  /** @type {Record<string, object>} */
  const accounts = JSON.parse(readFileSync(accountsFile, "utf8"));
  return accounts[sub] && { accountId: sub, claims: () => ({ sub, ...accounts[sub] }) };
}

const provider = new Provider(`http://127.0.0.1:${port}`, {
  findAccount,
  clients: [{ client_id: "console", client_secret: "console-secret", redirect_uris: [`${consoleURL}/signin/callback`] }],
  claims: { openid: ["sub"], email: ["email", "email_verified"], groups: ["groups"] },
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      /** @type {(ctx: unknown, resource: string) => object} */
      getResourceServerInfo: (_, resource) => ({ audience: resource, scope: "browse other", accessTokenFormat: "jwt" }),
    },
  },
});
const handle = provider.callback();
createServer((request, response) => {
  response.setHeader("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'"); // its pages ask for a font from elsewhere
  handle(request, response);
}).listen(Number(port), "127.0.0.1");
