// The turns as they were posted, a page at a time.

import { ifWriting } from "./caller.js";
import { h } from "./dom.js";
import { messageCard } from "./messages.js";
import { numeric, tabAddress } from "./place.js";
import { holding } from "./timeline.js";
import { action, addressForm, chip, confirmed, empty, field, longText, muted, notice, turnLink } from "./widgets.js";
import { count, number } from "./words.js";

const PAGE = 25;
const TURNS_BEFORE = 2;

export async function turnsTab({ session, routes, params, context, refresh }) {
  const total = session.last_seq;
  if (!total) return empty("No turns yet", "They appear here as the agent posts them.");
  const missing = numeric(params.turn) > total;
  const chosen = missing ? undefined : numeric(params.turn);
  const from = Math.max(1, chosen ? chosen - TURNS_BEFORE : Math.min(numeric(params.from) ?? total - PAGE + 1, total));
  const [{ turns, next }, served] = await Promise.all([
    routes.get("/turns", { from, limit: PAGE }),
    context().catch(() => null),
  ]);

  const eraser = (seq) =>
    confirmed(`Erase turn ${seq} from the session, its memory and its branches?`, async () => {
      const { removed_pins, repeated_in } = await routes.delete(`/turns/${seq}`);
      const said = [
        `Turn ${seq} is erased.`,
        removed_pins.length > 0 && ` ${count(removed_pins.length, "pin")} with its words went too.`,
        repeated_in.length > 0 && [" These turns repeat part of it: ", repeated_in.map((at) => [turnLink(at), " "])],
      ];
      await refresh({ turn: seq, passage: "" }, said);
    });
  function draw({ seq, tokens, message }) {
    const fate = served && holding(served.coverage, seq)?.as;
    const notes = [
      h("span", null, turnLink(seq), muted(` · ${count(tokens, "token")}`)),
      fate && h("span.fate", null, h("i", { "data-fate": fate }), fate),
      message.foldline_erased ? chip("erased") : ifWriting(action("Erase", eraser(seq), ".quiet")),
    ];
    const match = seq === chosen && params.passage ? { query: params.q, passage: params.passage } : null;
    const card = messageCard(message, notes, (text, kind) => longText(text, kind, match));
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
  return [
    missing && notice(`There is no turn ${params.turn}. These are the newest.`),
    h(".heading", null, jump, pager()),
    h("ol.messages", null, turns.map(draw)),
    h(".more", null, pager()),
  ];
}
