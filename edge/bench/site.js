// An origin with a site's worth of generated names.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { root, run, startOrigin } from "../../web/test/harness.js";

export async function startPopulatedOrigin(count) {
  const dir = await mkdtemp(join(tmpdir(), "dibs-bench-"));
  const [list, db] = [join(dir, "names.txt"), join(dir, "dibs.db")];
  const { stdout } = await run("go", ["run", "./server/bench/names", String(count)], { cwd: root, maxBuffer: 2 ** 30 });
  await writeFile(list, stdout);
  await run(process.env.DIBS_BIN ?? join(root, "bin/dibs"), ["import", "--db", db, list]);
  const origin = await startOrigin({ args: ["--db", db] });
  return { ...origin, dir, stop: () => origin.stop().then(() => rm(dir, { recursive: true })) };
}
