// Results as you type. The server renders them, and the address follows the form.

import { around, fieldsOf } from "./elements.js";
import { STOPPED } from "./forms.js";

const PAUSE_MS = 120;
/** After this long, typing again starts a new step in the browser's history. */
const SETTLED_MS = 2000;

/** @param {HTMLFormElement} form */
export function searchAsYouType(form) {
  let running = new AbortController();
  let timer = 0;
  let typedAt = -Infinity;
  const here = () => location.pathname + location.search;
  const isSettled = () => performance.now() - typedAt > SETTLED_MS;

  async function show() {
    running.abort();
    const { signal } = (running = new AbortController());
    try {
      const reply = await fetch(here(), { signal });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (!page.getElementById("results")) return location.reload();
      for (const id of ["results", "tally", "problems"]) {
        document.getElementById(id)?.replaceChildren(...(page.getElementById(id)?.childNodes ?? []));
      }
      document.title = page.title;
    } catch {
      if (!signal.aborted) document.getElementById("tally")?.replaceChildren(STOPPED);
    }
  }

  /** @param {boolean} isNewStep */
  function ask(isNewStep) {
    clearTimeout(timer);
    const filled = fieldsOf(form).filter((field) => field.value.trim());
    const query = new URLSearchParams(filled.map((field) => [field.name, field.value])).toString();
    const address = form.getAttribute("action") + (query && `?${query}`);
    if (address !== here()) history[isNewStep ? "pushState" : "replaceState"](null, "", address);
    show();
  }

  // A date that is half typed is no date, so it waits for Enter or for the focus to leave.
  form.addEventListener("change", ({ target }) => around(target, ".date label") && ask(true));
  form.addEventListener("input", ({ target }) => {
    if (around(target, ".date")) return;
    clearTimeout(timer);
    timer = setTimeout(() => {
      ask(isSettled() || target instanceof HTMLSelectElement);
      typedAt = performance.now();
    }, PAUSE_MS);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    ask(isSettled());
    typedAt = -Infinity;
  });
  addEventListener("popstate", () => {
    const asked = new URLSearchParams(location.search);
    for (const field of fieldsOf(form)) field.value = asked.get(field.name) ?? "";
    clearTimeout(timer);
    typedAt = -Infinity;
    show();
  });
}
