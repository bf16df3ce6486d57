// The parts that several views share.

import { fill, h } from "./dom.js";
import { highlighted, placeOfMatch } from "./matches.js";
import { address, go, remember, remembered, tabAddress } from "./place.js";
import { ago, count, span } from "./words.js";

const CLAMP_CHARS = 1_500;
const CLAMP_LINES = 30;
const MORE_CHARS = 100_000;
const BEFORE_MATCH_CHARS = 200;
const QUESTION_CHARS = 600;

export const chip = (text, tone = "plain") => h("span.chip", { "data-tone": tone }, text);
export const muted = (...children) => h("span.muted", null, children);
export const time = (moment) => h("time", { datetime: moment, title: new Date(moment).toLocaleString() }, ago(moment));
export const button = (text, onclick, kind = "") => h(`button${kind}`, { type: "button", onclick }, text);
export const empty = (title, ...advice) => h(".empty", null, h("strong", null, title), h("p", null, advice));
export const field = (label, control) => h("label.field", null, h("span", null, label), control);

export const turnLink = (first, last = first) =>
  h("a.seq", { href: tabAddress("turns", { turn: first }) }, span(first, last));

/** A link to a turn of any session. */
export const sourceLink = (session, turn) =>
  h("a", { href: address({ session, tab: "turns", turn }) }, `${session} #${turn}`);

export function failure(error, ...remedies) {
  return h(".banner", { role: "alert", "data-tone": "bad" }, h("p", null, error.message), remedies);
}

export const notice = (text, ...controls) =>
  h(".banner", { "data-tone": "warn" }, h("p", null, text), controls.length > 0 && h(".controls", null, controls));

/** Wraps an action that is final, so that it runs only if the user agrees. */
export function confirmed(question, act) {
  const asked = question.length > QUESTION_CHARS ? `${question.slice(0, QUESTION_CHARS)} …` : question;
  return () => confirm(`${asked}\n\nThis cannot be undone.`) && act();
}

/** A form around a text area, which Enter submits. Shift and Enter start a new line. */
export function textForm(label, act, ...children) {
  const submit = action(label, () => form.reportValidity() && act(), ".primary");
  submit.firstChild.type = "submit";
  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
    event.preventDefault();
    submit.firstChild.click();
  }
  const form = h("form.controls.wide", { onsubmit: (event) => event.preventDefault(), onkeydown }, children, submit);
  return form;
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
  let pages = 0;
  for (; pages < (remembered(label) ?? 1) && !more.hidden; pages++) await extend();
  return fill(
    more,
    action(label, () => extend().then(() => remember({ [label]: ++pages }))),
  );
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
  const element = h("table", null, h("thead", null, h("tr", null, cells)), body);
  // On a phone each row becomes a block, whose cells take their labels from these properties.
  cells.forEach((cell, i) => element.style.setProperty(`--label-${i + 1}`, JSON.stringify(cell.textContent)));
  return h(".scrolls", null, element);
}

/** Plain text. A long one shows only its start until the user expands it, or with a `match`, the part around that. */
export function longText(text, kind = "", match = null) {
  const place = match ? placeOfMatch(text, match) : -1;
  const body = h(`.text${kind}`, { dir: "auto" });
  const earlier = button("", () => reveal(Math.max(0, from - MORE_CHARS), to), ".quiet");
  const more = button("", () => reveal(from, to + MORE_CHARS), ".quiet");
  let from, to;
  function reveal(...range) {
    [from, to] = range;
    const marked = (start, end) => highlighted(text.slice(start, end), match?.query);
    fill(body, place < 0 ? text.slice(from, to) : [marked(from, place), h("span.match"), marked(place, to)]);
    fill(earlier, `Show the start (${count(from, "character")} before)`).hidden = !from;
    fill(more, `Show more (${count(Math.max(0, text.length - to), "character")} left)`).hidden = to >= text.length;
  }
  const first = place > CLAMP_CHARS / 2 ? place - BEFORE_MATCH_CHARS : 0;
  const lines = place < 0 ? CLAMP_LINES : undefined;
  const end =
    first +
    text
      .slice(first, first + CLAMP_CHARS)
      .split("\n", lines)
      .join("\n").length;
  reveal(first, text.length - end < CLAMP_CHARS / 5 ? text.length : end);
  return [place >= 0 && earlier, body, more];
}
