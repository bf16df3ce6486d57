// Search in one session.

import { h } from "./dom.js";
import { highlighted } from "./matches.js";
import { card } from "./messages.js";
import { tabAddress } from "./place.js";
import { addressForm, empty, field, muted, select, time } from "./widgets.js";
import { count, number, span } from "./words.js";

const HITS = 25;
// This much of a hit's text goes into its link, by which the passage is found in the whole turn.
const PASSAGE_CHARS = 40;
const ROLES = [
  ["", "Anyone"],
  ["user", "User"],
  ["assistant", "Assistant"],
  ["tool", "Tool"],
  ["system", "System"],
];

export async function searchTab({ routes, params }) {
  const q = params.q?.trim();
  const words = h("input", {
    name: "q",
    type: "search",
    value: q,
    placeholder: "Keywords, an identifier or a question",
  });
  const form = addressForm(
    "Search",
    field("Search", words),
    field("Said by", select("role", ROLES, params.role)),
    h("button", null, "Search"),
  );
  form.classList.add("wide");
  if (!q)
    return [
      form,
      empty(
        "Search every turn",
        "Summarized turns and whole tool results are found too, by their words and their meaning.",
      ),
    ];

  const { hits, indexed_through, last_seq, unsearched } = await routes.get("/search", {
    q,
    role: params.role,
    limit: HITS,
  });
  const notes = [
    hits.length === HITS ? `The best ${HITS} turns` : count(hits.length, "turn"),
    indexed_through < last_seq && `indexed through turn ${number(indexed_through)} of ${number(last_seq)}`,
    unsearched.length > 0 && `not searched: ${unsearched.map(({ from, to }) => span(from, to)).join(", ")}`,
  ];
  const draw = ({ seq, role, speaker, said_at, text }) =>
    card(
      role,
      speaker,
      h("span", null, hitLink(seq, text), muted(" · ", time(said_at))),
      h(".text", { dir: "auto" }, highlighted(text, q)),
    );
  const found = hits.length
    ? h("ol.messages", null, hits.map(draw))
    : empty("Nothing found", "Try other words, or fewer filters.");
  return [form, h("p.muted", { role: "status" }, notes.filter(Boolean).join(" · ")), found];
}

function hitLink(seq, text) {
  const passage = [...text.replace(/^…\s*/, "")].slice(0, PASSAGE_CHARS).join("");
  return h("a.seq", { href: tabAddress("turns", { turn: seq, passage }) }, span(seq, seq));
}
