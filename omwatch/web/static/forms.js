// What is typed into a form outlasts a reload, a walk to another page, and a server that has stopped.

import { all, around, fieldsOf, make } from "./elements.js";

export const STOPPED =
  "omwatch browse has stopped, or was started again. Open the address that it prints in a new tab, and try once more.";
const SENT = "sent";

export function guardForms() {
  // Only a change that succeeded has an outcome.
  if (document.querySelector(".outcome")) sessionStorage.removeItem(sessionStorage.getItem(SENT) ?? "");
  sessionStorage.removeItem(SENT);
  all("form[data-draft]", HTMLFormElement).forEach(keepDraft);
  all("textarea[data-limit]", HTMLTextAreaElement).forEach(countCharacters);
  document.addEventListener("submit", sendIfAlive);
  document.addEventListener("keydown", sendOnEnter);
}

/** @param {HTMLFormElement} form */
function keepDraft(form) {
  const key = form.dataset.draft ?? "";
  const saved = sessionStorage.getItem(key);
  const draft = new URLSearchParams(saved ?? "");
  for (const field of saved === null ? [] : fieldsOf(form)) {
    if (field instanceof HTMLInputElement && field.type === "checkbox") field.checked = draft.has(field.name);
    else field.value = draft.get(field.name) ?? "";
  }
  form.addEventListener("input", () => {
    const typed = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
    sessionStorage.setItem(key, new URLSearchParams(typed).toString());
  });
}

/**
 * A `maxlength` would silently cut what is pasted.
 * @param {HTMLTextAreaElement} box
 */
function countCharacters(box) {
  const room = make("span", { className: "room", ariaHidden: "true" });
  const count = () => {
    const length = [...box.value.trim()].length;
    room.textContent = length ? `${length} of ${box.dataset.limit}` : "";
    room.classList.toggle("over", length > Number(box.dataset.limit));
  };
  box.closest("label")?.after(room);
  box.addEventListener("input", count);
  count();
}

/**
 * Ctrl-Enter sends a note.
 * @param {KeyboardEvent} event
 */
function sendOnEnter(event) {
  const { target, key, ctrlKey, metaKey } = event;
  if (key === "Enter" && target instanceof HTMLTextAreaElement && (ctrlKey || metaKey)) target.form?.requestSubmit();
  const close = key === "Enter" && around(target, ".date") && around(target, "form")?.querySelector("[formnovalidate]");
  if (!(close instanceof HTMLElement)) return;
  event.preventDefault(); // with no text, the form's first button would be refused
  close.click();

}

/**
 * The browser's own error page would take the place of the form.
 * @param {SubmitEvent} event
 */
async function sendIfAlive(event) {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  form.querySelector(".stopped")?.remove();
  if (await fetch(new URL("../alive", import.meta.url)).then((reply) => reply.ok, () => false)) {
    sessionStorage.setItem(SENT, form.dataset.draft ?? "");
    form.action = submitter?.getAttribute("formaction") ?? form.action;
    addEventListener("pageshow", () => location.reload(), { once: true }); // should Back bring this page back as it is
    form.submit();
  } else {
    form.ariaBusy = null;
    form.prepend(make("p", { className: "banner problem stopped", role: "alert", textContent: STOPPED }));
  }
}
