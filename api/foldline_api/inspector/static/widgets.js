// The parts that several views share.

import { fill, h } from "./dom.js";
import { go, tabAddress } from "./place.js";
import { ago, count, span } from "./words.js";

const CLAMP_CHARS = 1_500;
const CLAMP_LINES = 30;
const MORE_CHARS = 100_000;

export const chip = (text, tone = "plain") => h("span.chip", { "data-tone": tone }, text);
export const muted = (...children) => h("span.muted", null, children);
export const time = (moment) => h("time", { datetime: moment, title: new Date(moment).toLocaleString() }, ago(moment));
export const button = (text, onclick, kind = "") => h(`button${kind}`, { type: "button", onclick }, text);
export const empty = (title, ...advice) => h(".empty", null, h("strong", null, title), h("p", null, advice));
export const field = (label, control) => h("label.field", null, h("span", null, label), control);

export const turnLink = (first, last = first) =>
  h("a.seq", { href: tabAddress("turns", { turn: first }) }, span(first, last));

export function failure(error, ...remedies) {
  const words = h("p", null, h("strong", null, `${error.title ?? "Error"}. `), error.message);
  return h(".banner", { role: "alert", "data-tone": "bad" }, words, remedies);
}

/** Fills `element` with what `load` gives. The old content stays, dimmed, until then; a failure can be retried. */
export async function show(element, signal, load) {
  element.setAttribute("aria-busy", "true");
  let content;
  try {
    content = await load();
  } catch (error) {
    content = failure(
      error,
      button("Try again", () => show(element, signal, load)),
    );
  }
  if (signal.aborted) return;
  fill(element, content).removeAttribute("aria-busy");
}

/** A button that is disabled while its action runs, and shows any error beside itself. */
export function action(text, act, kind) {
  const trouble = h("span.trouble", { role: "alert" });
  const control = button(text, run, kind);
  async function run() {
    control.disabled = true;
    try {
      fill(trouble);
      await act();
    } catch (error) {
      fill(trouble, error.message);
    }
    control.disabled = false;
  }
  return h("span.action", null, control, trouble);
}

/** A list that grows a page at a time. `load(cursor)` gives `{items, next}`, with a null `next` at the end. */
export async function growing(list, label, load, cursor) {
  const more = h(".more");
  async function extend() {
    const { items, next } = await load(cursor);
    list.append(...items);
    cursor = next;
    more.hidden = next === null;
  }
  await extend();
  return fill(more, action(label, extend));
}

/** A paged list of items that are already loaded, but too many to draw at once. */
export function inBatches(list, label, items, draw, size = 200) {
  const page = (start) => ({
    items: items.slice(start, start + size).map(draw),
    next: start + size < items.length ? start + size : null,
  });
  return growing(list, label, page, 0);
}

/** A form whose fields go into the address. */
export function addressForm(label, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    go(Object.fromEntries(new FormData(event.target)));
  }
  return h("form.controls", { "aria-label": label, onsubmit }, children);
}

export function select(name, choices, chosen) {
  const options = choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { name, onchange: (event) => event.target.form.requestSubmit() }, options);
}

export function table(headings, body) {
  const cells = headings.map((text) => h(text.startsWith(">") ? "th.number" : "th", null, text.replace(">", "")));
  return h(".scrolls", null, h("table", null, h("thead", null, h("tr", null, cells)), body));
}

/** Plain text. A long one shows only its start until the user expands it. */
export function longText(text, kind = "") {
  const body = h(`.text${kind}`, { dir: "auto" });
  const more = button("", () => reveal(body.textContent.length + MORE_CHARS), ".quiet");
  function reveal(length) {
    fill(body, text.slice(0, length));
    fill(more, `Show more (${count(Math.max(0, text.length - length), "character")} left)`).hidden =
      length >= text.length;
  }
  const start = text.slice(0, CLAMP_CHARS).split("\n", CLAMP_LINES).join("\n");
  reveal(text.length - start.length < CLAMP_CHARS / 5 ? text.length : start.length);
  return [body, more];
}
