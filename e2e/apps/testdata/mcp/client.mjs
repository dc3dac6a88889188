// Files an expense with the TypeScript SDK. Arguments: the SDK's major version, the protocol that it should end up with,
// a site, the dragon-head program and, for HTTP, the edge's URL and a token. It prints the id of the approval that it waits for.
import assert from "node:assert/strict";

const [major, protocol, site, program, url, token] = process.argv.slice(2);
const modules = {
  1: ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js"],
  2: ["client", "client/stdio"],
}[major];
const sdk = Object.assign({}, ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))));

const client = new sdk.Client({ name: "typescript", version: major }, { versionNegotiation: { mode: "auto" } });
client.onerror = (error) => assert.fail(error);
const transport = url
  ? new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } })
  : new sdk.StdioClientTransport({ command: program, args: ["mcp"], env: process.env });
await client.connect(transport);
assert.equal(client.getServerVersion().name, "dragon-head-mcp");
assert.equal(client.getNegotiatedProtocolVersion?.() ?? transport.protocolVersion ?? protocol, protocol);
assert.ok((await client.listTools()).tools.some((tool) => tool.name === "navigate"));

const opened = (await client.callTool({ name: "navigate", arguments: { url: site } })).structuredContent;
assert.match(opened.page, /Total: \$900/);
const call = (name, args) => client.callTool({ name, arguments: { session: opened.session, ...args } });

const missed = await call("act", { action: "click", target: { name: "Nothing of the kind" } });
assert.equal(missed.isError, true);
const mistyped = await call("act", { action: 7 });
assert.deepEqual([mistyped.isError, mistyped.structuredContent.code], [true, "invalid_arguments"]);

const picture = await call("get_visual", { save_as: `v${major}.png` });
assert.equal(picture.isError ?? false, false);
const { contents } = await client.readResource({ uri: (await client.listResources()).resources[0].uri });
assert.equal(Buffer.from(contents[0].blob, "base64").subarray(1, 4).toString(), "PNG");

await call("act", { action: "fill", target: { name: "Note" }, value: "Dîner 🐉" });
const held = (await call("act", { action: "click", target: { name: "Confirm expense" } })).structuredContent;
assert.equal(held.status, "requires_human_approval");
console.log(held.approval_id);
const decided = (await call("ask_human", { reason: "the expense", wait_ms: 40000 })).structuredContent;
assert.equal(decided.result.status, "ok");
client.onerror = undefined;
await client.close();
