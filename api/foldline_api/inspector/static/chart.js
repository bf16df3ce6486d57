// Tokens of the full history against tokens served, from previews of the context at evenly spaced turns.

import { fill, h, svg } from "./dom.js";
import { compact, number, roundStep } from "./words.js";

const MOST_SAMPLES = 65;
// A preview may have to make a fold, so a big budget or a busy server gets a coarser chart.
const SAMPLING_MS = 4_000;
const LEAST_SAMPLES = 5;
// The chart ends at this many times the budget. A long history would otherwise flatten the served line into the axis.
const HEADROOM = 2.5;

export function tokenChart({ routes, look, signal }, axis, served) {
  const samples = new Map([[axis.last, served]]);
  const grid = h("");
  const lines = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  const element = h(".chart", { "aria-busy": "true" }, grid, lines);
  const note = h("li.muted");

  function draw() {
    const ordered = [...samples].sort(([a], [b]) => a - b);
    const mostServed = Math.max(served.budget, ...ordered.map(([, sample]) => sample.tokens));
    const highest = Math.max(served.tokens, Math.min(served.full_tokens, mostServed * HEADROOM));
    const step = roundStep(highest / 3);
    const top = Math.ceil((highest * 1.02) / step) * step;
    const level = (kind, tokens, label) => h(kind, { style: { bottom: `${(tokens / top) * 100}%` } }, label);
    fill(
      grid,
      Array.from({ length: top / step + 1 }, (_, i) => level(".rule", i * step, h("span", null, compact(i * step)))),
      served.budget <= top && level(".budget", served.budget),
    );
    const line = (name, field) => {
      const points = ordered.map(([seq, sample]) => [axis.share(seq + 0.5), 1 - sample[field] / top]);
      const area = [[points[0][0], 1], ...points, [points.at(-1)[0], 1]];
      return svg(
        "g",
        { class: name },
        svg("polygon", { points: area.join(" ") }),
        svg("polyline", { points: points.join(" ") }),
      );
    };
    fill(lines, line("full", "full_tokens"), line("served", "tokens"));
  }

  // One at a time, so that an open inspector never takes more than one of the server's connections from agents.
  async function sample() {
    const deadline = performance.now() + SAMPLING_MS;
    for (const at of coarseToFine(axis, Math.min(MOST_SAMPLES, axis.turns))) {
      if (samples.size >= LEAST_SAMPLES && performance.now() > deadline) break;
      try {
        const { tokens, full_tokens, what_if } = await routes.get("/context", { budget: look.budget, at });
        samples.set(at, { tokens, full_tokens, what_if });
        draw();
      } catch (error) {
        if (signal.aborted) return;
        // At some turns the budget may have been too small for any context.
        if (error.code !== "budget_too_small") return fill(note, `Incomplete: ${error.message}`);
      }
    }
    if (samples.size < axis.turns) fill(note, `Sampled at ${samples.size} turns`);
  }

  function describe(seq) {
    const nearest = [...samples.keys()].reduce((a, b) => (Math.abs(b - seq) < Math.abs(a - seq) ? b : a));
    const { tokens, full_tokens, what_if } = samples.get(nearest);
    const when = nearest === seq ? "" : ` at turn ${number(nearest)}`;
    return `${number(tokens)} of ${number(full_tokens)} tokens ${what_if ? "would be served" : "served"}${when}`;
  }

  draw();
  sample().then(() => element.removeAttribute("aria-busy"));
  const entry = (kind, text) => h("li", null, h(`i.line.${kind}`), text);
  const legend = h(
    "ul.legend",
    null,
    entry("full", `Full history, up to ${compact(served.full_tokens)}`),
    entry("served", served.what_if ? "Served, or as it would be" : "Served"),
    served.budget <= served.full_tokens && entry("limit", "Budget"),
    note,
  );
  return { element, legend, describe };
}

/** Evenly spaced turns before the last, in an order that shows the whole shape early. */
function coarseToFine(axis, samples) {
  const places = Array.from({ length: samples - 1 }, (_, i) => i);
  const coarseness = (i) => i & -i || samples;
  places.sort((a, b) => coarseness(b) - coarseness(a));
  return places.map((i) => axis.first + Math.round((i * (axis.turns - 1)) / (samples - 1)));
}
