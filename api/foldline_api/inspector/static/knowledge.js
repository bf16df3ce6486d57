// The knowledge bases: their documents, and a search of each.

import { routesUnder } from "./api.js";
import { ifWriting } from "./caller.js";
import { h } from "./dom.js";
import { address, go, here } from "./place.js";
import {
  action,
  addressForm,
  chip,
  confirmed,
  empty,
  field,
  growing,
  longText,
  muted,
  table,
  time,
} from "./widgets.js";
import { number } from "./words.js";

const PAGE = 100;

export async function knowledgePage(signal) {
  const { base, q, doc } = here();
  if (!base) return [h("h1", null, "Knowledge"), await bases(routesUnder("v1/knowledge", signal))];
  const routes = routesUnder(`v1/knowledge/${encodeURIComponent(base)}`, signal);
  const input = h("input", { name: "q", type: "search", value: q });
  const form = addressForm("Search this base", field("Search", input), h("input", { type: "hidden", name: "doc" }));
  const title = h("h1", null, h("a", { href: link({ base }) }, base));
  return [h(".heading", null, title, form), await (doc ? whole(routes, doc) : q ? hits(routes, q) : documents(routes))];
}

const link = (params) => address({ view: "knowledge", base: here().base, ...params });
const pathOf = (id) => `/documents/${encodeURIComponent(id)}`;

async function bases(routes) {
  const { bases } = await routes.get("");
  const command = h("code", null, "foldline knowledge add BASE PATH…");
  if (!bases.length) return empty("No knowledge bases yet", "Add text and Markdown files with ", command);
  const row = ({ name, documents, passages, pending, last_error }) =>
    h(
      "tr",
      null,
      h("td.name", null, h("a", { href: link({ base: name }) }, name)),
      h(
        "td",
        null,
        last_error
          ? h("span.trouble", null, last_error)
          : chip(...(pending ? ["Indexing", "busy"] : ["Ready", "good"])),
      ),
      [documents, passages].map((size) => h("td.number", null, number(size))),
    );
  return h(".card.flush", null, table(["Base", "State", ">Documents", ">Passages"], h("tbody", null, bases.map(row))));
}

async function documents(routes) {
  const row = ({ id, title, passages, indexed, updated_at }) =>
    h(
      "tr",
      null,
      h("td.name", null, h("a", { href: link({ doc: id }) }, id), muted(title)),
      h("td.number", null, indexed ? number(passages) : chip("Indexing", "busy")),
      h("td.number", null, muted(time(updated_at))),
    );
  async function load(after) {
    const { documents, next } = await routes.get("/documents", { after, limit: PAGE });
    return { items: documents.map(row), next };
  }
  const body = h("tbody");
  const more = await growing(body, "More documents", load, "");
  const remove = confirmed("Delete this base with all its documents?", () =>
    routes.delete("").then(() => go({ base: "" })),
  );
  return [
    h(".card.flush", null, table(["Document", ">Passages", ">Stored"], body), more),
    ifWriting(h("", null, action("Delete this base", remove))),
  ];
}

async function hits(routes, q) {
  const { hits } = await routes.get("/search", { q });
  if (!hits.length) return empty("Nothing matches", "Try other words.");
  const draw = ({ document, heading, text }) =>
    h(
      "li",
      null,
      h(".line", null, h("a", { href: link({ doc: document, q }) }, document), muted(heading)),
      longText(text, "", { query: q }),
    );
  return h("ol.rows.card.flush", null, hits.map(draw));
}

async function whole(routes, id) {
  const { title, text } = await routes.get(pathOf(id));
  const remove = confirmed(`Delete the document ${id}?`, () => routes.delete(pathOf(id)).then(() => go({ doc: "" })));
  return [
    h(".heading", null, h("h2", null, title || id), ifWriting(action("Delete this document", remove))),
    h(".card", null, longText(text)),
  ];
}
