// Starts the WASM. The loader imports this only once a field has been focused.
import { installGo } from "./go.js";

/** @import { NewField } from "./types.js" */

/**
 * @param {(string | URL)[]} urls places that may have the WASM, tried in order
 * @param {string} integrity
 * @returns {Promise<NewField>}
 */
export async function start([url = "", ...others], integrity) {
  let bytes;
  try {
    // A low priority lets remote checks overtake the download on a slow link.
    const reply = await fetch(url, { integrity, priority: "low", signal: AbortSignal.timeout(120_000) });
    bytes = await reply.arrayBuffer();
  } catch (error) {
    if (others.length) return start(others, integrity);
    throw error;
  }

  // Go gets a global object of its own: on the page's, its `process` and `fs` would make libraries think of Node.
  /** @type {Record<string, any>} */
  const scope = { Array, Date, Object, TextDecoder, TextEncoder, Uint8Array, console, crypto, performance };
  installGo(scope);
  const go = new scope.Go();
  const { instance } = await WebAssembly.instantiate(bytes, go.importObject);
  go.run(instance);
  return scope.newField;
}
