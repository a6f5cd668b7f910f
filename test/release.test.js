// Installs dibs in each way that a user can, away from this checkout, and runs the main job.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { freePort, root, run, startOrigin, until } from "../web/test/harness.js";
import { setStage, widgetOn } from "../web/test/stage.js";

const stage = setStage();
const scratch = await mkdtemp(join(tmpdir(), "dibs-release-"));
const clone = join(scratch, "clone");
const plainBuild = join(scratch, "dibs");
const { version } = JSON.parse(await readFile(join(root, "web/package.json")));
const [os, arch] = (await run("go", ["env", "GOOS", "GOARCH"])).stdout.split("\n");

before(async () => {
  await run("git", ["clone", "--quiet", pathToFileURL(root).href, clone]);
  await run("go", ["install", "./server/cmd/dibs"], { cwd: clone, env: { ...process.env, GOBIN: scratch } });
});
after(() => rm(scratch, { recursive: true, force: true }));

test("a clone's ./build.sh run serves the demo, where signing up works", async (t) => {
  const demo = spawn("./build.sh", ["run", "--listen", `127.0.0.1:${await freePort()}`], { cwd: clone });
  t.after(() => demo.kill());
  let [printed, log] = ["", ""];
  demo.stdout.on("data", (text) => (printed += text));
  demo.stderr.on("data", (text) => (log += text));
  const address = () => (demo.exitCode === null ? printed.match(/http:\S+/)?.[0] : assert.fail(log));

  const page = await stage.page(t);
  await page.goto(await until(address, "the demo's address", 600_000));
  const widget = widgetOn(page);
  await widget.warm();
  await widget.enter("marlow", "taken");
  await widget.enter("marlo", "available");
  const signedUp = page.waitForResponse("**/demo/signup");
  await widget.input.press("Enter");
  assert.equal((await signedUp).status(), 200);

  demo.kill();
  assert.deepEqual(await once(demo, "exit"), [0, null]);
  assert.equal((await run("git", ["status", "--porcelain"], { cwd: clone })).stdout, "");
});

test("the archive and the npm package run the main job, on the database of a plain go install", async (t) => {
  await run("./build.sh", ["dist"], { cwd: clone, env: { ...process.env, TARGETS: `${os}/${arch}` } });
  const dist = join(clone, "dist");
  const files = [`dibs-check-${version}.tgz`, `dibs-worker_${version}.tar.gz`, `dibs_${version}_${os}_${arch}.tar.gz`];
  const checksums = await readFile(join(dist, "checksums.txt"), "utf8");
  for (const file of files) {
    const hash = createHash("sha256").update(await readFile(join(dist, file)));
    assert.ok(checksums.includes(`${hash.digest("hex")}  ${file}\n`), file);
  }

  const app = join(scratch, "app");
  await mkdir(app);
  await writeFile(join(app, "package.json"), "{}");
  await run("npm", ["install", "--offline", "--no-audit", join(dist, files[0])], { cwd: app });
  for (const file of files.slice(1)) await run("tar", ["-xzf", join(dist, file)], { cwd: app });
  await rm(clone, { recursive: true });
  const [bin, db] = [join(app, "dibs"), join(app, "names.db")];
  assert.equal((await run(bin, ["--version"])).stdout, `dibs version ${version}\n`);
  assert.ok((await readdir(join(app, "dibs-worker"))).includes("wrangler.jsonc"));

  const older = await startOrigin({ bin: plainBuild, args: ["--db", db] });
  await older.stop();
  assert.match(older.log(), /no WASM/);

  await writeFile(join(app, "users.csv"), "id,username\n1,Otter\n");
  await run(bin, ["import", "users.csv", "--db", db, "--column", "username", "--owner-column", "id"], { cwd: app });
  const origin = await startOrigin({ bin, args: ["--db", db] });
  t.after(origin.stop);
  assert.doesNotMatch(origin.log(), /no WASM/);

  const lib = join(app, "node_modules/dibs-check/lib");
  for (const file of await readdir(lib)) {
    stage.site.add(await readFile(join(lib, file)), {
      path: `/lib/${file}`,
      headers: { "content-type": "text/javascript" },
    });
  }
  const packaged = '<script type="module" src="/lib/index.js"></script>';
  for (const options of [{}, { head: packaged, attributes: `endpoint="${origin.url}"` }]) {
    const form = await stage.visit(t, { endpoint: origin, ...options });
    await form.warm();
    await form.enter("otter", "taken");
    await form.enter("marlo", "available");
    await form.submits();
  }
  await origin.claim("marlo");

  // A page that pinned the older build's widget, hash and all, still works.
  const [pinned] = (await run(plainBuild, ["snippet", origin.url])).stdout.split("\n");
  await (await stage.visit(t, { endpoint: origin, head: pinned })).enter("marlo", "taken");
});
