// Small comforts. Every page works without them.

import { all, around, make } from "./elements.js";
import { guardForms } from "./forms.js";
import { searchAsYouType } from "./live.js";

/** @param {EventTarget | null} butFor */
function closeMenus(butFor) {
  for (const menu of all(".menu[open]", HTMLDetailsElement)) menu.open = menu === around(butFor, ".menu");
}

/** @param {HTMLElement} button */
async function copy(button) {
  const source = button.previousElementSibling ?? button;
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

/**
 * Outlines the turns that a memory cites, while it is pointed at or has the focus.
 * @param {Event} event
 */
function lightCited({ target }) {
  const id = around(target, "aside [data-id]")?.dataset.id;
  for (const row of all(".row", HTMLElement)) row.classList.toggle("lit", Boolean(id && row.dataset.citedBy?.includes(id)));
}

/** @param {HTMLElement} text */
function cutLongText(text) {
  const button = make("button", { type: "button", textContent: "Show all" });
  button.addEventListener("click", () => {
    text.classList.remove("cut");
    text.tabIndex = -1;
    text.focus({ preventScroll: true });
    button.remove();
  });
  text.classList.add("cut");
  text.after(button);
}

/**
 * The chart is one stop for Tab, and the arrow keys move through its days.
 * @param {HTMLElement[]} days
 */
function steerChart(days) {
  /** @param {HTMLElement | undefined} chosen */
  const settleOn = (chosen) => days.forEach((day) => (day.tabIndex = day === chosen ? 0 : -1));
  settleOn(days.at(-1));
  days.forEach((day, at) =>
    day.addEventListener("keydown", (event) => {
      const next = { ArrowLeft: days[at - 1], ArrowRight: days[at + 1] }[event.key];
      if (!next || event.altKey || event.metaKey) return;
      event.preventDefault();
      settleOn(next);
      next.focus();
    }),
  );
}

/** After Back or a reload, the browser returns to where the reader was. */
function isNewVisit() {
  const [navigation] = performance.getEntriesByType("navigation");
  return !(navigation instanceof PerformanceNavigationTiming) || navigation.type === "navigate";
}

/**
 * `autofocus` would also take Back to the top of the list.
 * @param {HTMLInputElement} box
 */
function typeOnIn(box) {
  if (location.hash || !isNewVisit()) return;
  box.focus();
  box.setSelectionRange(box.value.length, box.value.length);
}

/** Cutting long text has moved what is below it, and a passage may be far down a long message. */
function goToPlace() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target || !isNewVisit()) return;
  if (target.id === "end") return scrollTo(0, document.body.scrollHeight);
  target.scrollIntoView();
  const { top, height } = target.getBoundingClientRect();
  const begins = top + height * Number(target.dataset.depth ?? 0);
  const marks = all("mark", HTMLElement, target).map((each) => each.getBoundingClientRect().top);
  const place = marks.find((each) => each >= begins - innerHeight / 4) ?? marks.at(-1) ?? begins;
  if (place > 0.8 * innerHeight) scrollBy(0, place - innerHeight / 2);
}

/** @param {HTMLInputElement} picker */
function fillInDate(picker) {
  const [typed] = all("label input", HTMLInputElement, picker.parentElement ?? picker);
  picker.addEventListener("change", () => {
    if (typed) typed.value = picker.value;
    for (const type of ["input", "change"]) typed?.dispatchEvent(new Event(type, { bubbles: true }));
  });
}

/** The message of a change floats over the page, and must not hide what is being used. */
function keepFocusInView() {
  const [message, focused] = [document.querySelector(".outcome"), document.activeElement];
  if (!message || !focused || message.contains(focused) || focused.matches("body, [tabindex='-1']")) return;
  const hidden = focused.getBoundingClientRect().bottom - message.getBoundingClientRect().top;
  if (hidden > 0) scrollBy(0, hidden + 8);
}

/** @param {MouseEvent} event */
function onClick({ target }) {
  closeMenus(target);
  const button = around(target, "[data-copy]");
  if (button) copy(button);
  if (around(target, "[data-dismiss]")) around(target, ".outcome")?.remove();
  const hit = around(target, ".text") && getSelection()?.isCollapsed && around(target, ".hit");
  if (hit) all("a.kind", HTMLElement, hit)[0]?.click();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.key === "Escape") {
    all(".menu[open] > summary", HTMLElement)[0]?.focus();
    closeMenus(null);
  } else if (event.key === "/" && !event.ctrlKey && !event.metaKey && !around(event.target, "input, textarea, select")) {
    event.preventDefault();
    const [box] = all("input[type=search]", HTMLElement);
    if (box) box.focus();
    else all(".bar a[href$='/search']", HTMLElement)[0]?.click();
  }
}

document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
document.addEventListener("mouseover", lightCited);
document.addEventListener("focusin", lightCited);
document.addEventListener("focusin", ({ target }) => closeMenus(target));
document.addEventListener("focusin", () => requestAnimationFrame(keepFocusInView));
addEventListener("load", () => requestAnimationFrame(goToPlace));

all(".prose.long", HTMLElement).forEach(cutLongText);
all("form[data-live]", HTMLFormElement).forEach(searchAsYouType);
all("form[data-live] input[type=search]", HTMLInputElement).forEach(typeOnIn);
all(".date > input", HTMLInputElement).forEach(fillInDate);
// On a phone, open filters would leave no room for the results.
if (innerWidth < 600) all("[data-folds]", HTMLDetailsElement).forEach((filters) => (filters.open = false));
steerChart(all(".chart a", HTMLElement));
guardForms();
