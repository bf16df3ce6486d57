// The list of sessions.

import { call, sessionRoutes } from "./api.js";
import { fill, h } from "./dom.js";
import { address } from "./place.js";
import { lag, saving, status } from "./status.js";
import { addressForm, empty, field, growing, muted, table, time } from "./widgets.js";
import { number } from "./words.js";

const PAGE = 50;
const HEADINGS = ["Session", "State", ">Turns", ">Tokens", ">Lag", ">Saving", ">With cache", ">Active"];

export async function sessionsPage(user, signal) {
  const body = h("tbody");
  const more = await growing(body, "More sessions", async (after) => {
    const { sessions, next } = await call("GET", "v1/sessions", { params: { after, user, limit: PAGE }, signal });
    return { items: sessions.map((session) => row(session, signal)), next };
  });
  const find = addressForm(
    "Find sessions",
    field("User", h("input", { name: "user", type: "search", value: user, maxlength: 200, placeholder: "Anyone" })),
    field("Session id", h("input", { name: "session", type: "search", maxlength: 200, placeholder: "Open by id" })),
    h("button", null, "Go"),
  );
  return [
    h(".heading", null, h("h1", null, "Sessions"), find),
    h("section.card.flush", null, body.childElementCount ? [table(HEADINGS, body), more] : nothing(user)),
  ];
}

function row(session, signal) {
  const savings = { without_cache: h("td.number"), with_cache: h("td.number") };
  sessionRoutes(session.id, signal)
    .get("/stats")
    .then(
      (stats) => Object.entries(savings).forEach(([pricing, cell]) => fill(cell, saving(stats, pricing))),
      (error) => Object.values(savings).forEach((cell) => fill(cell, h("span.muted", { title: error.message }, "?"))),
    );
  const { id, policy } = session;
  return h(
    "tr",
    null,
    h("td.name", null, h("a", { href: address({ session: id }) }, id), policy.user && muted(policy.user)),
    h("td", null, status(session)),
    [number(session.last_seq), number(session.tokens), lag(session)].map((text) => h("td.number", null, text)),
    Object.values(savings),
    h("td.number.muted", null, time(session.active_at)),
  );
}

function nothing(user) {
  if (user)
    return empty(
      "No session has this user",
      "A session gets its user from the policy's ",
      h("code", null, "user"),
      ".",
    );
  return empty(
    "No sessions yet",
    "Post an agent's turns to ",
    h("code", null, "/v1/sessions/{id}/turns"),
    ", or load a conversation with ",
    h("code", null, "foldline import FILE"),
    ".",
  );
}
