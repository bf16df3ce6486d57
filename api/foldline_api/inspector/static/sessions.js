// The list of sessions, which keeps itself current.

import { call, key, sessionRoutes } from "./api.js";
import { ifWriting } from "./caller.js";
import { fill, h, keepingFocus } from "./dom.js";
import { address, amend, here, numeric } from "./place.js";
import { lag, saving, status } from "./status.js";
import { userTabs } from "./user.js";
import { action, button, confirmed, empty, failure, field, muted, select, table, time } from "./widgets.js";
import { count, number } from "./words.js";

const PAGE = 50;
const POLL_MS = 4_000;
const TYPING_MS = 200;
const DEFAULT_URL = "http://127.0.0.1:8750";
const HEADINGS = ["Session", "State", ">Turns", ">Tokens", ">Lag", ">Saving", ">With cache", ">Active"];
const ORDERS = [
  ["", "Name"],
  ["activity", "Latest activity"],
  ["lag", "Most lag"],
  ["size", "Largest"],
];

export async function sessionsPage(signal) {
  const [total, list] = [h("p.muted", { role: "status" }), h("section.card.flush")];
  const savings = new Map();
  let latest, drawn, typing;

  async function load() {
    const asked = (latest = here());
    const { sessions, matching } = await listed(asked, signal);
    if (asked !== latest || drawn === (drawn = JSON.stringify([sessions, matching, asked.q]))) return;
    fill(total, asked.q || asked.user ? `${number(matching)} found` : count(matching, "session"));
    const rows = sessions.map((session) => row(session, savingsOf(session, savings, signal)));
    const more = button("More sessions", () => change({ rows: sessions.length + PAGE }));
    keepingFocus(
      list,
      rows.length
        ? [table(HEADINGS, h("tbody", null, rows)), sessions.length < matching && h(".more", null, more)]
        : nothing(asked),
    );
  }
  const reload = () =>
    load().catch((error) => {
      drawn = null;
      if (!signal.aborted) fill(total, failure(error));
    });
  function change(params) {
    if (signal.aborted) return;
    amend(params);
    reload();
  }
  function onsubmit(event) {
    event?.preventDefault();
    clearTimeout(typing);
    change({ ...Object.fromEntries(new FormData(find)), rows: "" });
  }
  function oninput() {
    clearTimeout(typing);
    typing = setTimeout(onsubmit, TYPING_MS);
  }
  const { q, sort, user } = here();
  const find = h(
    "form.controls",
    { "aria-label": "Find sessions", onsubmit },
    field("Find", h("input", { name: "q", type: "search", value: q, placeholder: "Part of a name or user", oninput })),
    field("Sort by", select("sort", ORDERS, sort)),
  );
  await load();
  const polling = setInterval(() => document.hidden || reload(), POLL_MS);
  signal.addEventListener("abort", () => clearInterval(polling));
  if (signal.aborted) clearInterval(polling);
  const title = h("", null, h("h1", null, user ? `Sessions of ${user}` : "Sessions"), total);
  return [h(".heading", null, title, find), user && [userTabs(), ifWriting(eraseUser(user, reload))], list];
}

async function listed({ q, user, sort, rows }, signal) {
  const sessions = [];
  for (let page; ;) {
    const params = { q, user, sort, offset: sessions.length, limit: PAGE };
    page = await call("GET", "v1/sessions", { params, signal });
    sessions.push(...page.sessions);
    if (page.sessions.length < PAGE || sessions.length >= (numeric(rows) ?? PAGE))
      return { sessions, matching: page.total };
  }
}

function eraseUser(user, then) {
  const question = `Erase the user ${user}, with all of their sessions and those of their sub-agents?`;
  const erase = () => call("DELETE", `v1/users/${encodeURIComponent(user)}`).then(then);
  return h("", null, action("Erase this user", confirmed(question, erase)));
}

/** The cells of a session's savings. Each takes a request, so they are loaded again only once it has been active. */
function savingsOf({ id, active_at }, known, signal) {
  if (known.get(id)?.active_at === active_at) return known.get(id).cells;
  const cells = [h("td.number"), h("td.number")];
  known.set(id, { active_at, cells });
  sessionRoutes(id, signal)
    .get("/stats")
    .then(
      (stats) => ["without_cache", "with_cache"].forEach((pricing, i) => fill(cells[i], saving(stats, pricing))),
      (error) => cells.forEach((cell) => fill(cell, h("span.muted", { title: error.message }, "?"))),
    );
  return cells;
}

function row(session, savings) {
  const { id, policy } = session;
  const owner = policy.user && h("a.muted", { href: address({ user: policy.user }) }, policy.user);
  return h(
    "tr",
    null,
    h("td.name", null, h("a", { href: address({ session: id }) }, id), owner),
    h("td", null, status(session)),
    [number(session.last_seq), number(session.tokens), lag(session)].map((text) => h("td.number", null, text)),
    savings,
    h("td.number", null, muted(time(session.active_at))),
  );
}

function nothing({ q, user }) {
  if (q || user) return empty("No session matches", "A session is found by its name, or by the user in its policy.");
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  const command = `${url === DEFAULT_URL ? "" : `FOLDLINE_URL=${url} `}uv run foldline import --example --session trip`;
  const first = key.get() ? "Put your key in FOLDLINE_API_KEY, and load" : "Load";
  return empty("No sessions yet", `${first} the example conversation from your checkout: `, h("code", null, command));
}
