// The context as the model gets it.

import { h } from "./dom.js";
import { messageCard } from "./messages.js";
import { numeric } from "./place.js";
import { addressForm, empty, field, inBatches, longText, select } from "./widgets.js";
import { count, number } from "./words.js";

const ZOOMS = [100, 1_000, 10_000];

/** The parameters of GET /context. `at` is always among them: it makes the read a preview, which stores and counts nothing. */
export function lookOf(params, session) {
  const at = Math.min(numeric(params.at) ?? Infinity, session.last_seq);
  const version = params.fold === "latest" ? "latest" : numeric(params.fold);
  return { budget: numeric(params.budget), at, version, query: params.query };
}

export function lookControls(params, session) {
  const folds = [
    ["", "As served"],
    ["latest", "Fresh, latest version"],
  ];
  if (numeric(params.fold)) folds.push([params.fold, `Fresh, version ${params.fold}`]);
  const zooms = ZOOMS.filter((turns) => turns < session.last_seq).map((turns) => [`${turns}`, `Last ${number(turns)}`]);
  const amount = (name, placeholder, max) =>
    h("input", { name, type: "number", min: 1, max, placeholder, value: params[name] });
  return addressForm(
    "Look at the context",
    field("Budget", amount("budget", session.policy.budget, 2_000_000)),
    field("At turn", amount("at", session.last_seq, session.last_seq)),
    field("Fold", select("fold", folds, params.fold)),
    zooms.length > 0 && field("Turns", select("last", [["", "All"], ...zooms], params.last)),
    h("button", null, "Look"),
  );
}

export async function contextTab({ session, params, context }) {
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
    h("p.muted", null, about.filter(Boolean).join(" · ")),
    await (params.as === "json" ? json : cards)(served),
  ];
}

function json({ system, messages }) {
  return h(".card", null, longText(JSON.stringify({ system, messages }, null, 2), ".code"));
}

async function cards({ system, messages }) {
  const all = system ? [{ role: "system", content: system }, ...messages] : messages;
  const list = h("ol.messages");
  return [list, await inBatches(list, "More messages", all, (message) => messageCard(message))];
}
