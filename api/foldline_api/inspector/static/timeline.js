// The chart of tokens, what became of each turn, and the topics, all on one axis of turn numbers.

import { tokenChart } from "./chart.js";
import { fill, h } from "./dom.js";
import { go, numeric, tabAddress } from "./place.js";
import { button, failure } from "./widgets.js";
import { capital, count, number, roundStep, span } from "./words.js";

const FATES = ["verbatim", "digested", "summarized", "omitted"];
// Topics closer together than this share of the axis would be drawn as one smear.
const LEAST_TOPIC_WIDTH = 0.006;
const TITLED_TOPIC_WIDTH = 0.04;

export const holding = (spans, seq) => spans.find(({ from, to }) => from <= seq && seq <= to);

export async function timeline(view) {
  const { routes, params, context, refresh } = view;
  let served, topics;
  try {
    [served, { topics }] = await Promise.all([context(), routes.get("/topics")]);
  } catch (error) {
    if (error.min_budget)
      return failure(
        error,
        button(`Use ${number(error.min_budget)}`, () => go({ budget: error.min_budget })),
      );
    if (error.status < 500)
      return failure(
        error,
        button("Reset the look", () => refresh({ budget: "", at: "", fold: "", query: "" })),
      );
    throw error;
  }
  const axis = turnAxis(Math.max(1, served.last_seq - (numeric(params.last) ?? Infinity) + 1), served.last_seq);
  const chart = tokenChart(view, axis, served);
  const lanes = [
    chart.element,
    lane(
      "Turns",
      ".coverage",
      axis.within(served.coverage).map((part) => h("i", { "data-fate": part.as, style: axis.box(part) })),
    ),
    lane("Topics", ".topics", topicMarks(axis.within(topics), axis)),
  ];
  function describe(seq) {
    const topic = holding(topics, seq)?.title;
    return [`Turn ${number(seq)}`, holding(served.coverage, seq).as, topic, chart.describe(seq)]
      .filter(Boolean)
      .join(" · ");
  }
  return [chart.legend, ...withCursor(lanes, axis, describe, coverageLegend(served.coverage))];
}

const lane = (name, kind, marks) => h(".track", null, h("span", null, name), h(`.lane${kind}`, null, marks));

function turnAxis(first, last) {
  const turns = last - first + 1;
  const share = (seq) => (seq - first) / turns;
  return {
    first,
    last,
    turns,
    share,
    within: (spans) =>
      spans
        .filter(({ from, to }) => to >= first && from <= last)
        .map((part) => ({ ...part, from: Math.max(part.from, first), to: Math.min(part.to, last) })),
    // Even one turn in ten thousand keeps a visible width, and stays on the axis.
    box: ({ from, to }) => ({
      left: `min(${share(from) * 100}%, 100% - 3px)`,
      width: `max(${((to - from + 1) / turns) * 100}%, 3px)`,
    }),
  };
}

function topicMarks(topics, axis) {
  const marks = [];
  for (const topic of topics) {
    const previous = marks.at(-1);
    if (previous && (previous.to - previous.from + 1) / axis.turns < LEAST_TOPIC_WIDTH)
      Object.assign(previous, { to: topic.to, title: "" });
    else marks.push(topic);
  }
  return marks.map((mark) => {
    const roomy = (mark.to - mark.from + 1) / axis.turns >= TITLED_TOPIC_WIDTH;
    return h(
      "i",
      { style: axis.box(mark), title: `${span(mark.from, mark.to)} ${mark.title}` },
      roomy && h("span", null, mark.title),
    );
  });
}

function coverageLegend(coverage) {
  const turnsOf = (fate) => coverage.reduce((sum, part) => sum + (part.as === fate ? part.to - part.from + 1 : 0), 0);
  const entry = (fate) =>
    h("li", null, h("i", { "data-fate": fate }), `${capital(fate)} `, h("b", null, number(turnsOf(fate))));
  return h("ul.legend", { "aria-label": "Turns by coverage" }, FATES.map(entry));
}

/** The pointer or the arrow keys choose a turn, and a click or Enter opens it. */
function withCursor(lanes, axis, describe, legend) {
  const hint = `${count(axis.turns, "turn")}. Point at one, or use the arrow keys; click or press Enter to open it.`;
  const [cursor, readout] = [h(".cursor", { hidden: true }), h("p.readout", null, hint)];
  let seq = axis.last;
  function point(at) {
    seq = Math.max(axis.first, Math.min(axis.last, at));
    cursor.style.left = `${axis.share(seq + 0.5) * 100}%`;
    cursor.hidden = false;
    fill(readout, describe(seq));
    plot.setAttribute("aria-valuenow", seq);
    plot.setAttribute("aria-valuetext", readout.textContent);
  }
  function follow({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    point(axis.first + Math.floor(((clientX - left) / width) * axis.turns));
  }
  function leave() {
    cursor.hidden = true;
    fill(readout, hint);
  }
  function open() {
    location.hash = tabAddress("turns", { turn: seq });
  }
  function onkeydown(event) {
    const leap = Math.ceil(axis.turns / 20);
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap, Home: -Infinity, End: Infinity }[
      event.key
    ];
    if (event.key === "Enter") open();
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    point(seq + step);
  }
  const slider = {
    role: "slider",
    tabindex: 0,
    "aria-label": "Turn",
    "aria-valuemin": axis.first,
    "aria-valuemax": axis.last,
  };
  const events = { onkeydown, onpointermove: follow, onpointerleave: leave, onfocus: () => point(seq), onblur: leave };
  const plot = h(".plot", { ...slider, ...events, "aria-valuenow": seq }, lanes, cursor);
  plot.addEventListener("click", (event) => {
    follow(event);
    open();
  });
  return [plot, ticks(axis), h(".caption", null, legend, readout)];
}

function ticks({ first, last, turns, share }) {
  const step = roundStep(turns / 5);
  const labels = [];
  for (let seq = Math.ceil(first / step) * step; seq <= last; seq += step) {
    labels.push(h("span", { style: { left: `${share(seq + 0.5) * 100}%` } }, number(seq)));
  }
  return h(".ticks", { "aria-hidden": "true" }, labels);
}
