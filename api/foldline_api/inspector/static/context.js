// The context as the model gets it.

import { h } from "./dom.js";
import { messageCard } from "./messages.js";
import { go, numeric, tabAddress } from "./place.js";
import { addressForm, button, empty, field, inBatches, longText, notice, select, turnLink } from "./widgets.js";
import { count, number } from "./words.js";

const ZOOMS = [100, 1_000, 10_000];

// A turn's number at the start of a line of the memory, as in "[12]" or "[12, Tue 2025-03-04]".
const TURN_NUMBER = /(?<=^\[)(\d+)(?=[,\]])/m;

/** The parameters of GET /context. It is always a preview, which stores and counts nothing. */
export function lookOf(params, session) {
  const at = numeric(params.at) && Math.min(numeric(params.at), session.last_seq);
  const version = params.fold === "latest" ? "latest" : numeric(params.fold);
  return { budget: numeric(params.budget), at, version, query: params.query, preview: true, sources: true };
}

export function lookControls(params, session) {
  const folds = [
    ["", numeric(params.at) ? "As served" : "As served next"],
    ["latest", "Fresh, latest version"],
  ];
  if (numeric(params.fold)) folds.push([params.fold, `Fresh, version ${params.fold}`]);
  const zooms = ZOOMS.filter((turns) => turns < session.last_seq).map((turns) => [`${turns}`, `Last ${number(turns)}`]);
  const amount = (name, placeholder, max) =>
    h("input", { name, type: "number", min: 1, max, placeholder, value: params[name] });
  return addressForm(
    "Look at the context",
    field("Budget", amount("budget", session.policy.budget, 2_000_000)),
    field("At turn", amount("at", "Now", session.last_seq)),
    field("Fold", select("fold", folds, params.fold)),
    zooms.length > 0 && field("Turns", select("last", [["", "All"], ...zooms], params.last)),
    h("button", null, "Look"),
  );
}

export async function contextTab({ session, params, look, context }) {
  if (!session.last_seq) return empty("The context is empty", "This session has no turns.");
  const served = await context().catch(() => null);
  if (!served) return empty("No context to show", "The timeline says why.");
  const query = h("input", {
    name: "query",
    type: "search",
    value: params.query,
    placeholder: "A question, to see what it recalls",
  });
  const controls = addressForm(
    "Recall",
    field("Query", query),
    field(
      "Show as",
      select(
        "as",
        [
          ["", "Messages"],
          ["json", "JSON"],
        ],
        params.as,
      ),
    ),
    h("button", null, "Recall"),
  );
  controls.classList.add("wide");
  const about = [
    count(served.messages.length, "message"),
    count(served.tokens, "token"),
    `${served.format} format`,
    served.version ? `memory from version ${served.version}` : "no summary",
    served.pending_calls.length > 0 && `waiting for ${count(served.pending_calls.length, "tool result")}`,
  ];
  return [
    controls,
    lookNotice(look, served),
    h("p.muted", null, about.filter(Boolean).join(" · ")),
    await (params.as === "json" ? json : cards)(served),
  ];
}

function json({ system, messages }) {
  return h(".card", null, longText(JSON.stringify({ system, messages }, null, 2), ".code"));
}

/** Says so if the context is not the one that the agent gets next. */
function lookNotice(look, served) {
  const now = button("Show the next context", () => go({ budget: "", at: "", fold: "", query: "" }));
  if (look.at && !served.what_if)
    return notice(`This is as served at turn ${number(look.at)}, with the pins and the budget of that time.`, now);
  if (served.what_if && (look.at || look.budget || look.version || look.query))
    return notice("This is a what-if. No agent was served this context.", now);
}

async function cards({ system, messages, sources }) {
  const all = messages.map((message, i) => [message, sources[i]]);
  if (system) all.unshift([{ role: "system", content: system }]);
  const draw = ([message, turns]) => messageCard(message, turns && turnLink(...turns), turns ? longText : wholeText);
  const list = h("ol.messages");
  return [list, await inBatches(list, "More messages", all, draw)];
}

/** The memory is shown whole, with its turn numbers as links. */
function wholeText(text, kind) {
  if (!text.startsWith("<memory>")) return longText(text, kind);
  const link = (seq) => h("a", { href: tabAddress("turns", { turn: seq }) }, seq);
  const pieces = text.split(TURN_NUMBER).map((piece, i) => (i % 2 ? link(piece) : piece));
  return h(".text", { dir: "auto" }, pieces);
}
