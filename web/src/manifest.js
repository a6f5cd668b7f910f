/** @import { Pinned } from "./types.js" */

/**
 * The files that the loader may fetch. The bundler replaces this module; without that step there are none.
 * @type {{ runtime: Pinned, wasm: Pinned } | null}
 */
export const manifest = null;
