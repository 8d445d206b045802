// Drives Chromium. harness/browser.py describes the input and the output.
import { createHash, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [executablePath, certificate] = process.argv.slice(2);
const key = new X509Certificate(readFileSync(certificate)).publicKey.export({ type: "spki", format: "der" });
const browser = await chromium.launch({
  executablePath,
  handleSIGTERM: false,
  args: [
    `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`,
    // Routes miss redirects and the browser's own traffic.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-gpu",
    "--disable-quic",
  ],
});
process.on("SIGTERM", () => browser.close().finally(() => process.exit()));

let page, status;

async function startAfresh() {
  await page?.context().close();
  page = await browser.newPage();
  // The provider's pages ask for a web font.
  await page.route(
    (url) => url.hostname !== "127.0.0.1",
    (route) => route.abort(),
  );
  page.on("response", (response) => {
    if (response.request().isNavigationRequest()) status = response.status();
  });
  page.on("console", (message) => console.error(`${page.url()}: ${message.text()}`));
}

async function act({ fresh, method, args }) {
  if (fresh) await startAfresh();
  await page[method](...args);
  await page.waitForLoadState();
  return { url: page.url(), status, text: await page.innerText("body") };
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await act(JSON.parse(line)).catch((error) => ({ failure: error.stack }))));
}
await browser.close();
