// Search in one session.

import { h } from "./dom.js";
import { card } from "./messages.js";
import { addressForm, empty, field, muted, select, time, turnLink } from "./widgets.js";
import { count, number, span } from "./words.js";

const HITS = 25;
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
    maxlength: 2_000,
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
      h("span", null, turnLink(seq), muted(" · ", time(said_at))),
      h(".text", { dir: "auto" }, highlighted(text, q)),
    );
  const found = hits.length
    ? h("ol.messages", null, hits.map(draw))
    : empty("Nothing found", "Try other words, or fewer filters.");
  return [form, h("p.muted", { role: "status" }, notes.filter(Boolean).join(" · ")), found];
}

/** Marks the words of the query where they occur as typed. Only letters and digits reach the pattern. */
function highlighted(text, query) {
  const words = query.match(/\p{Script=Han}{1,2}|(?:(?!\p{Script=Han})[\p{L}\p{N}]){3,}/gu);
  if (!words) return text;
  const pattern = words.map((word) => (/^\w+$/.test(word) ? `\\b${word}` : word)).join("|");
  return text.split(new RegExp(`(${pattern})`, "iu")).map((piece, i) => (i % 2 ? h("mark", null, piece) : piece));
}
