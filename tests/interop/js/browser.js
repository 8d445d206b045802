// Drives Chromium. harness/browser.py describes the input and the output.
import { createHash, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import axe from "axe-core";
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

/** By name. Each has its page, the status of its last navigation, and what went wrong in it. */
const tabs = new Map();
/** Those of the tab that the present line is for. */
let page, complaints;

/** With `beside`, it has the cookies of that tab, and otherwise none. */
async function openTab(name, beside) {
  await tabs.get(name)?.page.context().close();
  const context = tabs.get(beside)?.page.context() ?? (await browser.newContext({ viewport: { width: 1360, height: 850 } }));
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const page = await context.newPage();
  const tab = { page, status: 0, complaints: [] };
  const complain = (text) => tab.complaints.push({ url: page.url(), text });
  tabs.set(name, tab);
  // The provider's pages ask for a web font.
  await page.route(
    (url) => url.hostname !== "127.0.0.1",
    (route) => route.abort(),
  );
  page.on("response", (response) => {
    if (response.request().isNavigationRequest()) tab.status = response.status();
  });
  page.on("console", (message) => {
    console.error(`${page.url()}: ${message.text()}`);
    if (message.text().includes("Content Security Policy")) complain(message.text());
  });
  page.on("pageerror", (error) => complain(error.message));
  page.on("request", (request) => {
    const isElsewhere = new URL(request.url()).origin !== new URL(page.url()).origin;
    if (isElsewhere && !request.isNavigationRequest()) complain(`a request to ${request.url()}`);
  });
  page.on("dialog", (dialog) => dialog.accept());
}

/** On a phone: cells and buttons that are off the screen, and words that are broken though a line could hold them. */
const NARROW_FAULTS = String.raw`() => {
  if (innerWidth > 500) return [];
  const isOff = (element) => element.getBoundingClientRect().right > innerWidth;
  const faults = [...document.querySelectorAll("main :is(td, button, .button)")].filter(isOff).map((one) => "off the screen: " + one.innerText);
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const holder = texts.currentNode.parentElement;
    if (!holder.checkVisibility() || holder.closest("pre, textarea, thead, .unseen, .clipped")) continue;
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/\b[A-Za-z0-9_]{2,24}\b/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      const token = texts.currentNode.data.slice(0, index).match(/\S*$/)[0] + texts.currentNode.data.slice(index).match(/^\S*/)[0];
      if (token.length <= 30 && new Set([...range.getClientRects()].map((box) => box.top)).size > 1) faults.push("broken: " + word);
    }
  }
  return faults;
}`;

const extras = {
  /** What is wrong with the page, in light and in dark. With a `picture`, it also saves PICTURE.SCHEME.png. */
  async inspect(picture) {
    await page.waitForSelector("[aria-busy=true]", { state: "detached" });
    const faults = complaints.filter(({ url }) => url === page.url()).map(({ text }) => text);
    if (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) faults.push("it is wider than the screen");
    faults.push(...(await page.evaluate(`(${NARROW_FAULTS})()`)));
    await page.evaluate("scrollTo(0, 0)");
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      if (picture) await page.screenshot({ path: `${picture}.${colorScheme}.png`, fullPage: true, caret: "initial" });
      const { violations } = await page.evaluate(`${axe.source}; axe.run({ preload: false })`);
      faults.push(...violations.map(({ id, impact, nodes }) => `${id} (${impact}) in ${colorScheme}: ${nodes[0].html}`));
    }
    return faults;
  },

  /** Presses Tab until the element has the focus, types, and presses Enter if `isLast`. */
  async byKeyboard(selector, text, isLast) {
    for (let tabs = 0; !(await page.locator(selector).and(page.locator(":focus")).count()); tabs++) {
      if (tabs > 100) throw new Error(`Tab never reaches ${selector}`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.type(text);
    if (isLast) await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  },

  async download(selector) {
    const [file] = await Promise.all([page.waitForEvent("download"), page.click(selector)]);
    return readFileSync(await file.path(), "utf8");
  },
};

async function act({ tab, beside, fresh, method, args }) {
  if (fresh) await openTab(tab, beside);
  ({ page, complaints } = tabs.get(tab));
  if (method === "close") {
    tabs.delete(tab);
    await page.context().close();
    return { url: "", status: 0, text: "" };
  }
  const value = await (method in extras ? extras : page)[method](...args);
  await page.waitForLoadState();
  const isPlain = typeof value !== "object" || Array.isArray(value);
  const { status } = tabs.get(tab);
  return { url: page.url(), status, text: await page.innerText("body"), value: isPlain ? value : null };
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await act(JSON.parse(line)).catch((error) => ({ failure: error.stack }))));
}
await browser.close();
