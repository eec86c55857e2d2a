// The HTML reference, in a real browser.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { pluginDirectory, TOOLBAY } from "../harness/host.js";
import { newDirectory, PATIENCE_MS, run } from "../harness/system.js";

const executablePath = (await run("sh", ["-c", "command -v chromium"])).trim();
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

async function openReference(plugins) {
  const file = join(newDirectory(), "reference.html");
  writeFileSync(file, await run(TOOLBAY, ["catalog", pluginDirectory(plugins), "--format", "html"]));
  const page = await browser.newPage({ offline: true });
  page.setDefaultTimeout(PATIENCE_MS);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  await page.goto(pathToFileURL(file).href);
  return { page, problems };
}

test("searching narrows the tools and their links, and clearing it brings them back", async () => {
  const { page, problems } = await openReference(["text", "notes"]);
  const search = async (words) => {
    await page.getByRole("searchbox").fill(words);
    const tools = await page.getByRole("heading", { level: 2 }).allTextContents();
    assert.deepEqual(await page.getByRole("navigation").getByRole("link").allTextContents(), tools);
    return tools;
  };

  const all = await search("");
  assert.ok(all.includes("hash_text") && all.includes("remember"), `${all}`);
  assert.deepEqual(await search("CHECKSUM hexadecimal"), ["hash_text"]);
  assert.equal(await page.getByRole("status").textContent(), `1 of ${all.length}`);
  assert.deepEqual(await search("checksum xylophone"), []);
  assert.deepEqual(await search(""), all);
  assert.deepEqual(problems, []);
});

test("a description that holds markup stays text", async () => {
  const { page, problems } = await openReference(["cluster"]);

  const tool = page.locator("#markup");
  assert.match(await tool.innerText(), /<\/p><script>document.title = "ran"<\/script><img src="x" .*> &amp;/);
  assert.equal(await tool.locator("script, img").count(), 0);
  assert.notEqual(await page.title(), "ran");
  assert.deepEqual(problems, []);
});
