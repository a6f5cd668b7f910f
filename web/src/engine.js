/** @import { NewField, StartEngine } from "./types.js" */

const RETRY_ENGINE_MS = 5000;

/** @type {Promise<NewField | undefined> | undefined} */
let engineLoad;

/**
 * Starts the WASM once for the whole page. It gives nothing where the WASM cannot or should not run.
 * @param {StartEngine} start
 * @param {string} endpoint
 */
export function loadEngine(start, endpoint) {
  engineLoad ??= (async () => {
    if (/** @type {{ connection?: { saveData: boolean } }} */ (navigator).connection?.saveData) return;
    try {
      // An empty module shows whether the page's CSP allows WASM, before half a megabyte is spent on it.
      await WebAssembly.compile(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]));
    } catch {
      return;
    }
    return start(endpoint).catch(() => void setTimeout(() => (engineLoad = undefined), RETRY_ENGINE_MS));
  })();
  return engineLoad;
}
