import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { setStage, widgetOn } from "./stage.js";

const stage = setStage({ args: ["--demo"] });

test("the demo shows who answered, and signing up takes the name", async (t) => {
  const page = await stage.page(t, { viewport: { width: 360, height: 740 } });
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  await page.goto(stage.origin.url);
  const widget = widgetOn(page);
  const lastCheck = () => page.locator("#log tr").first().locator("td").allTextContents();
  await widget.warm();
  assert.match((await lastCheck()).join(" "), /^warming\d+ available browser [\d.]+ ms$/);

  await page.getByRole("button", { name: "otter" }).click();
  await widget.shows("taken");
  assert.match((await lastCheck()).join(" "), /^otter taken (database|cache) \d+ ms$/);
  assert.deepEqual(complaints, []);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual((await page.evaluate(() => window.axe.run({ preload: false }))).violations, [], colorScheme);
  }

  await widget.enter("marlo", "available");
  await page.getByRole("button", { name: "Sign up" }).click();
  await page.getByText("Welcome, @marlo.").waitFor();
  await stage.origin.published();
  await page.reload();
  await widget.enter("Marlo", "taken");
});
