// Times the last key to the verdict for dibs and for @github/auto-check-element, in one Chromium against one origin.
//
//   node web/bench/latency.js [names for each row]
import { get } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { brotliDecompressSync, gunzipSync } from "node:zlib";
import { build } from "esbuild";
import { launchChromium, root, startOrigin, startProxy, startSite } from "../test/harness.js";

const ROUND_TRIP_MS = 100;
const KEY_GAP_MS = 120;
const SLOW_PHONE = { cpuSlowdown: 4, bitsPerSecond: 1_600_000 };
const SAMPLES = Number(process.argv[2] ?? 15);
const COLD_VISITS = 3;

// The stems are spread over the alphabet, so that each name needs a tile that the page has not fetched yet.
const stems =
  "ash birch cedar dune elm fern gale hazel iris jade kelp lark moss nova oak pine reed sage teal wave".split(" ");
const generate = (ending) => Array.from({ length: SAMPLES }, (_, i) => `${stems[i % stems.length]}${ending}${i}`);
const [free, taken] = [generate("_zq"), generate("_qz")];

const origin = await startOrigin({ args: ["--demo"], names: taken });
const [endpoint, site, browser] = await Promise.all([
  startProxy(origin.url, { roundTrip: ROUND_TRIP_MS }),
  startSite(),
  launchChromium(),
]);

// The peer sends `value` and reads only the HTTP status, so its request is renamed and its verdict is always "free".
// That spares it the work of a refusal, and otherwise it travels the same path to the same handler.
endpoint.intercept = (request) => {
  request.url = request.url.replace("?value=", "?name=");
};
const peerScript = await build({
  entryPoints: [join(root, "node_modules/@github/auto-check-element/dist/index.js")],
  bundle: true,
  minify: true,
  write: false,
});
const pages = {
  dibs: site.add(`<script type="module" src="${endpoint.url}/dibs.js"></script><dibs-check><input></dibs-check>`),
  peer: site.add(`<script type="module">${peerScript.outputFiles[0].text}</script>
    <auto-check src="${endpoint.url}/v1/check" http-method="GET"><input></auto-check>`),
};

/** Runs in the page: notes the time from each key to the verdict that follows it. */
function stopwatch() {
  let pressed;
  const capture = (type, listener) => document.addEventListener(type, listener, true);
  capture("keydown", (event) => {
    pressed = event.timeStamp;
    window.verdict = new Promise((done) => (window.report = done));
  });
  // The peer turns this off after every free name, and would then wait for the field to lose focus.
  capture("input", ({ target }) => target.closest("auto-check")?.setAttribute("validate-on-keystroke", ""));
  for (const type of ["dibs-result", "auto-check-success"]) {
    capture(type, ({ detail }) => window.report({ ms: performance.now() - pressed, status: detail.status }));
  }
}

async function open(widget, { slow = false } = {}) {
  const page = await browser.newPage();
  await page.addInitScript(stopwatch);
  if (slow) {
    const cdp = await page.context().newCDPSession(page);
    const bytes = SLOW_PHONE.bitsPerSecond / 8;
    await cdp.send("Emulation.setCPUThrottlingRate", { rate: SLOW_PHONE.cpuSlowdown });
    await cdp.send("Network.enable");
    await cdp.send("Network.emulateNetworkConditions", {
      offline: false,
      latency: 0,
      downloadThroughput: bytes,
      uploadThroughput: bytes,
    });
  }
  await page.goto(pages[widget]);
  await page.focus("input");
  return page;
}

/** Types `name` over what is in the field, and returns the milliseconds from its last key to its verdict. */
async function time(page, name, expected) {
  await page.fill("input", "");
  for (const key of name) {
    await sleep(KEY_GAP_MS);
    await page.keyboard.press(key);
  }
  const { ms, status = expected } = await page.evaluate(() => window.verdict);
  if (status !== expected) throw new Error(`${name} is ${status}, not ${expected}`);
  return ms;
}

const wasmRuns = (page) => page.waitForSelector("[engine=wasm]", { timeout: 60_000 });
const quantile = (values, q) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * q) - 1];
const cells = (values) => [0.5, 0.9].map((q) => (values ? `${quantile(values, q).toFixed(1)} ms` : "-"));
const print = (label, ...rest) => console.log(label.padEnd(44) + rest.map((cell) => cell.padStart(14)).join(""));
const row = (label, { dibs, peer }) => print(label, ...cells(dibs), ...cells(peer));

/** Returns the text of a widget file, and its size on the wire. */
async function download(path, encoding) {
  const reply = await new Promise((done) => get(origin.url + path, { headers: { "accept-encoding": encoding } }, done));
  const body = Buffer.concat(await reply.toArray());
  return { bytes: body.length, text: String((encoding === "br" ? brotliDecompressSync : gunzipSync)(body)) };
}

try {
  console.log(
    `Last key to verdict: ${ROUND_TRIP_MS} ms round trip, a key every ${KEY_GAP_MS} ms, ${SAMPLES} names a row\n`,
  );
  print("", "dibs median", "dibs p90", "peer median", "peer p90");
  const warm = { dibs: await open("dibs"), peer: await open("peer") };
  await wasmRuns(warm.dibs);
  for (const [label, names, status] of [
    ["Free name, WASM running", free, "available"],
    ["Taken name, WASM running", taken, "taken"],
  ]) {
    const times = { dibs: [], peer: [] };
    for (const name of names) {
      for (const widget of ["dibs", "peer"]) {
        // A "taken" reply may be cached, so each widget writes the name in its own case.
        const spelling = widget === "dibs" ? name : name[0].toUpperCase() + name.slice(1);
        times[widget].push(await time(warm[widget], spelling, status));
      }
    }
    row(label, times);
  }

  const [cold, started] = [{ dibs: [], peer: [] }, []];
  for (const name of free.slice(0, COLD_VISITS)) {
    for (const widget of ["dibs", "peer"]) {
      const page = await open(widget, { slow: true });
      const focused = performance.now();
      const ready = widget === "dibs" && wasmRuns(page).then(() => started.push(performance.now() - focused));
      cold[widget].push(await time(page, name, "available"));
      await ready;
      await page.close();
    }
  }
  row("Free name, first visit on a slow phone", cold);
  row("  focus to WASM running on that phone", { dibs: started });
  console.log(
    `\nThe peer is @github/auto-check-element. The slow phone has 1/${SLOW_PHONE.cpuSlowdown} of the CPU and`,
  );
  console.log(`${SLOW_PHONE.bitsPerSecond / 1e6} Mbit/s, and types at once; it makes ${cold.dibs.length} visits.\n`);

  const loader = await download("/dibs.js", "gzip");
  print("dibs.js, gzip", `${loader.bytes} B`);
  for (const [path, file] of loader.text.matchAll(/\/widget\/[0-9a-f]{16}\/([\w.]+)/g)) {
    print(`${file}, Brotli`, `${(await download(path, "br")).bytes} B`);
  }
} finally {
  await Promise.all([browser.close(), site.stop(), endpoint.stop(), origin.stop()]);
}
