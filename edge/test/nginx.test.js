import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, launchChromium, startOrigin, startProxy, until } from "../../web/test/harness.js";
import { edgeDir, refuse, send, stampHeads, startChain } from "./harness.js";
import { openForm } from "./visitor.js";

const maxStaleness = 6000;

let origin, browser;
before(async () => {
  [origin, browser] = await Promise.all([
    startOrigin({ args: ["--max-staleness", `${maxStaleness}ms`] }),
    launchChromium(),
  ]);
});
after(() => Promise.all([origin.stop(), browser.close()]));

/** Starts nginx before `upstream`, with nginx.conf changed in only the lines that it says to set. */
async function startNginx(t, upstream) {
  const bin = [...process.env.PATH.split(delimiter), "/usr/sbin"].map((dir) => join(dir, "nginx")).find(existsSync);
  if (!bin) throw new Error("nginx is not on PATH: install it");
  const [dir, port] = [await mkdtemp(join(tmpdir(), "dibs-nginx-")), await freePort()];
  let site = await readFile(join(edgeDir, "nginx.conf"), "utf8");
  for (const [example, actual] of [
    ["/var/cache/nginx/dibs", join(dir, "cache")],
    ["127.0.0.1:8080", new URL(upstream).host],
    ["listen 8000", `listen 127.0.0.1:${port}`],
  ]) {
    assert.ok(site.includes(example), `nginx.conf has no ${example}`);
    site = site.replace(example, actual);
  }
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  const main = `daemon off; master_process off; pid nginx.pid; events {} http { access_log off; ${temporary.join(" ")}\n${site} }`;
  await writeFile(join(dir, "nginx.conf"), main);
  const nginx = spawn(bin, ["-p", dir, "-c", "nginx.conf", "-e", "stderr"], { stdio: ["ignore", "ignore", "inherit"] });
  const closed = once(nginx, "close");
  t.after(async () => {
    nginx.kill();
    await closed;
    await rm(dir, { recursive: true });
  });
  const url = `http://127.0.0.1:${port}`;
  await until(() => send(url, "/").catch(() => assert.equal(nginx.exitCode, null, "nginx exited")), "nginx");
  return url;
}

test("nginx caches the head, owns up to its age, and passes no private route", async (t) => {
  const proxy = await startProxy(origin.url);
  t.after(proxy.stop);
  stampHeads(proxy, origin);
  const nginx = await startNginx(t, proxy.url);
  const headers = { authorization: `Bearer ${origin.apiKey}` };
  for (const path of ["/metrics", "/v1/names?name=admin", "/v1/owners/kim"]) {
    assert.equal((await send(nginx, path, { headers })).status, 404);
  }
  assert.equal((await send(nginx, "/v1/drops/launch", { method: "PUT", headers })).status, 403);
  assert.deepEqual(proxy.requests, []);

  let polls = 0;
  for (const end = Date.now() + 3000; Date.now() < end; polls++, await sleep(30)) {
    const asked = Date.now();
    const { etag, age = 0 } = (await send(nginx, "/v1/snapshot")).headers;
    const kept = asked - JSON.parse(etag);
    assert.ok(kept <= 1000 * (Number(age) + 1), `kept for ${kept} ms, with Age ${age}`);
  }
  assert.ok(proxy.requests.length < polls / 2);
});

for (const [situation, intercept] of [
  ["", null],
  [", even if no new head ever comes", (req, res) => req.url === "/v1/snapshot" && refuse(res, 503, "overloaded")],
]) {
  test(`behind nginx a fresh claim is never available after max-staleness${situation}`, async (t) => {
    const name = intercept ? "kite" : "finch";
    const { edge, proxy } = await startChain(t, origin);
    const [beforeOrigin, beforeWorker] = [await startNginx(t, proxy.url), await startNginx(t, edge.url)];
    const readers = {};
    for (const [place, url] of Object.entries({ beforeOrigin, beforeWorker })) {
      const form = await openForm(t, browser, url);
      await until(async () => (await form.type(name)).source === "browser", "the browser's filter");
      readers[`browser, nginx ${place}`] = () => form.type(name);
      readers[`remote, nginx ${place}`] = async () => (await send(url, `/v1/check?name=${name}`)).json;
    }

    proxy.intercept = intercept;
    await origin.claim(name);
    const claimed = Date.now();
    const watch = async ([reader, ask]) => {
      for (; ; await sleep(50)) {
        const since = Date.now() - claimed;
        const { status } = await ask();
        if (status === "taken") return;
        assert.ok(since < maxStaleness, `${reader}: ${status} ${since} ms after the claim`);
      }
    };
    await Promise.all(Object.entries(readers).map(watch));
  });
}
