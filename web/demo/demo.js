// The demo page: signs people up, and logs which layer answered each check.

/** @import { DibsCheckElement, DibsResult } from "../index.js" */

const LOG_ROWS = 5;

const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const widget = /** @type {DibsCheckElement} */ (find("dibs-check"));
const input = /** @type {HTMLInputElement} */ (find("input"));
const log = /** @type {HTMLTableSectionElement} */ (find("#log"));
const outcome = find("#outcome");

find("#script").textContent = `${location.origin}/dibs.js`;

new MutationObserver(() => {
  const local = widget.engine === "wasm";
  find("#engine").textContent = local ? "Checking in your browser" : "Checking on the server";
  find("#engine").classList.toggle("wasm", local);
}).observe(widget, { attributeFilter: ["engine"] });

let startedAt = performance.now();
// On the document and capturing, so that the clock starts before the widget can answer.
document.addEventListener(
  "input",
  () => {
    startedAt = performance.now();
    outcome.textContent = "";
  },
  { capture: true },
);

widget.addEventListener("dibs-result", ({ detail }) => record(detail, performance.now() - startedAt));

/** @type {(result: DibsResult, milliseconds: number) => void} */
function record({ name, status, source }, milliseconds) {
  const row = log.insertRow(0);
  const layer = status === "unknown" ? "none" : source;
  row.dataset.status = status;
  for (const text of [name, status, layer, `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`]) {
    row.insertCell().textContent = text;
  }
  log.rows[LOG_ROWS]?.remove();
  find("#empty").hidden = true;

  for (const item of find("#layers").querySelectorAll("li")) {
    const answered = item.classList.toggle("answered", !!item.dataset.sources?.split(" ").includes(layer));
    const count = /** @type {Element} */ (item.lastElementChild);
    if (answered) count.textContent = String(Number(count.textContent) + 1);
  }
}

for (const sample of find("#samples").querySelectorAll("button")) {
  sample.addEventListener("click", () => {
    input.value = sample.textContent;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    input.focus();
  });
}

find("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const { ok, text } = await signUp(input.value);
  outcome.textContent = text;
  outcome.classList.toggle("failed", !ok);
  // Nobody is logged in here, so the form is left ready for the next person.
  if (ok) input.form?.reset();
});

/** @param {string} name */
async function signUp(name) {
  try {
    const reply = await fetch("/demo/signup", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ name }),
    });
    const body = await reply.json();
    startedAt = performance.now();
    if (reply.ok) return { ok: true, text: `Welcome, @${body.name}. It is taken for everyone else.` };
    widget.check();
    return { ok: false, text: body.detail };
  } catch {
    return { ok: false, text: "The server did not answer. Try again." };
  }
}
