// Drives a browser as an operator's script would. Arguments: the discovery URL, an admitted site and another.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const [url, site, other] = process.argv.slice(2);
const browser = await chromium.connectOverCDP(url);
const [first] = browser.contexts()[0].pages();
assert.equal(first.url(), "about:blank");

await first.goto(site);
await first.getByLabel("Note").fill("Dîner 🐉");
assert.equal(await first.frameLocator("iframe").getByRole("heading").innerText(), "Received");
const [popup] = await Promise.all([first.waitForEvent("popup"), first.getByRole("link").click()]);
await popup.close();
await first.getByRole("button", { name: "Confirm expense" }).click();
await first.waitForURL("**/expenses");
assert.equal((await first.screenshot()).subarray(1, 4).toString(), "PNG");

const context = await browser.newContext();
const second = await context.newPage();
await context.route("**/mocked", (route) => route.fulfill({ body: "from the script" }));
await second.goto(site + "/mocked");
assert.equal(await second.innerText("body"), "from the script");
await second.goto(site + "/second");
const raw = await context.newCDPSession(second);
assert.equal((await raw.send("Runtime.evaluate", { expression: "6 * 7" })).result.value, 42);

for (const page of [await browser.contexts()[0].newPage(), second]) {
  await assert.rejects(page.goto(other), /net::ERR_/);
}
await assert.rejects(browser.newContext({ proxy: { server: other } }), /egress proxy/);

// A second debugger sees the same tabs, and its leaving takes nothing from the first.
const again = await chromium.connectOverCDP(url);
assert.ok(again.contexts()[0].pages().some((page) => page.url().endsWith("/expenses")));
await again.close();
assert.equal(await first.getByRole("heading").innerText(), "Received");
await browser.close();
