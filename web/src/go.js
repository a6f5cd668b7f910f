/**
 * Runs Go's wasm_exec.js with `scope` as its global object. The bundler replaces this module with the copy that
 * belongs to the compiler in use.
 * @type {(scope: object) => void}
 */
export const installGo = () => {
  throw new Error("dibs: built without wasm_exec.js");
};
