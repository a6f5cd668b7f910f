import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium, startOrigin } from "../../web/test/harness.js";
import { startChain } from "./harness.js";
import { openForm } from "./visitor.js";

let origin, browser;
before(async () => {
  [origin, browser] = await Promise.all([
    startOrigin({ names: ["otter"], args: ["--max-staleness", "6s"] }),
    launchChromium(),
  ]);
});
after(() => Promise.all([origin.stop(), browser.close()]));

test("through the Worker, a free name needs no check request and a taken one blocks the form", async (t) => {
  const { edge, proxy } = await startChain(t, origin);
  const form = await openForm(t, browser, edge.url);
  const free = await form.type("marlo");
  assert.deepEqual([free.status, free.source], ["available", "browser"]);
  assert.deepEqual(form.checks, []);

  assert.equal((await form.type("Otter")).status, "taken");
  assert.equal(await form.valid(), false);
  assert.equal(proxy.requests.filter((path) => path.startsWith("/v1/check")).length, 1);
});

test("a page opened 3 s after a claim elsewhere shows it, though every cache was warm", async (t) => {
  const { edge } = await startChain(t, origin);
  const earlier = await openForm(t, browser, edge.url);
  assert.equal((await earlier.type("finch")).status, "available");
  await origin.claim("finch");
  // Traffic keeps the edge's head as old as it can be.
  for (const end = Date.now() + 2500; Date.now() < end; await sleep(50)) await edge.get("/v1/snapshot");
  const later = await openForm(t, browser, edge.url);
  assert.equal((await later.type("finch")).status, "taken");
  assert.equal((await edge.check("finch")).json.status, "taken");
});

test("with the Worker stopped the widget uses the origin; with both stopped the form still submits", async (t) => {
  const { edge, proxy } = await startChain(t, origin);
  const form = await openForm(t, browser, edge.url, `origin="${proxy.url}"`);
  await edge.stop();
  assert.equal((await form.type("otter")).status, "taken");

  await proxy.stop();
  await sleep(6000);
  assert.equal((await form.type("marlo")).status, "unknown");
  assert.equal(await form.valid(), true);
});
