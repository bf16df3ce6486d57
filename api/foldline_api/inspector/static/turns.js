// The turns as they were posted, a page at a time.

import { h } from "./dom.js";
import { messageCard } from "./messages.js";
import { numeric, tabAddress } from "./place.js";
import { holding } from "./timeline.js";
import { addressForm, empty, field, muted, turnLink } from "./widgets.js";
import { count, number } from "./words.js";

const PAGE = 25;
const TURNS_BEFORE = 2;

export async function turnsTab({ session, routes, params, context }) {
  const total = session.last_seq;
  if (!total) return empty("No turns yet", "They appear here as the agent posts them.");
  const chosen = numeric(params.turn) && Math.min(numeric(params.turn), total);
  const from = Math.max(1, chosen ? chosen - TURNS_BEFORE : Math.min(numeric(params.from) ?? total - PAGE + 1, total));
  const [{ turns, next }, served] = await Promise.all([
    routes.get("/turns", { from, limit: PAGE }),
    context().catch(() => null),
  ]);

  function draw({ seq, tokens, message }) {
    const fate = served && holding(served.coverage, seq)?.as;
    const notes = [
      h("span", null, turnLink(seq), muted(` · ${count(tokens, "token")}`)),
      fate && h("span.fate", null, h("i", { "data-fate": fate }), fate),
    ];
    const card = messageCard(message, notes);
    card.classList.toggle("chosen", seq === chosen);
    return card;
  }
  const page = (text, start) =>
    h("a.button", { href: start && tabAddress("turns", { from: start }), "aria-disabled": !start && "true" }, text);
  const pager = () =>
    h(
      "nav.controls",
      { "aria-label": "Pages" },
      muted(`${number(from)}–${number(from + turns.length - 1)} of ${number(total)}`),
      page("First", from > 1 && 1),
      page("Earlier", from > 1 && Math.max(1, from - PAGE)),
      page("Later", next),
      page("Last", next && Math.max(next, total - PAGE + 1)),
    );
  const jump = addressForm(
    "Go to a turn",
    field("Turn", h("input", { name: "turn", type: "number", min: 1, max: total, value: chosen })),
    h("button", null, "Go"),
  );
  return [h(".heading", null, jump, pager()), h("ol.messages", null, turns.map(draw)), h(".more", null, pager())];
}
