// What is remembered of one user across their sessions.

import { routesUnder } from "./api.js";
import { h } from "./dom.js";
import { graphView } from "./graph.js";
import { memoryLine } from "./memory.js";
import { address, go, here } from "./place.js";
import { empty, growing, muted, sourceLink } from "./widgets.js";

const PAGE = 200;

export function userTabs() {
  const { user, view } = here();
  const link = (name, text) =>
    h("a", { href: address({ user, view: name }), "aria-current": name === view && "page" }, text);
  return h(
    "nav.tabs",
    { "aria-label": "Views" },
    link(undefined, "Sessions"),
    link("memory", "Memory"),
    link("graph", "Graph"),
  );
}

export async function userPage(signal) {
  const { user, view } = here();
  const routes = routesUnder(`v1/users/${encodeURIComponent(user)}`, signal);
  const content = await (view === "graph" ? graphView(routes) : memoryView(routes));
  return [h("h1", null, `What is remembered of ${user}`), userTabs(), h("section.panel", null, content)];
}

async function memoryView(routes) {
  const list = h("ol.rows.card.flush");
  const draw = (item) =>
    memoryLine(item, [sourceLink(item.session, item.turns[0]), muted(item.date)], routes, () => go());
  async function load(offset) {
    const { items, next } = await routes.get("/memory", { offset, limit: PAGE });
    return { items: items.map(draw), next };
  }
  const more = await growing(list, "Newer lines", load, 0);
  if (list.children.length) return [list, more];
  return empty(
    "Nothing is remembered yet",
    "Only the sessions whose policy has ",
    h("code", null, "remember"),
    " add to this.",
  );
}
