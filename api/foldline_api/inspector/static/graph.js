// A user's graph: a drawing of the relations, and a table of every statement with its time and its source.

import { h, svg } from "./dom.js";
import { address, here } from "./place.js";
import { addressForm, empty, field, inBatches, muted, sourceLink, table } from "./widgets.js";

const [WIDTH, HEIGHT, MARGIN_X, MARGIN_Y] = [900, 440, 170, 40];
const MOST_DRAWN = 24;
const NAME_CHARS = 22;

export async function graphView(routes) {
  const { entity, at } = here();
  const { entities, relations } = await routes.get("/graph", { entity, at });
  const form = addressForm(
    "Narrow the graph",
    field("Entity", h("input", { name: "entity", type: "search", value: entity, placeholder: "A name or an id" })),
    field("As of", h("input", { name: "at", type: "date", value: at })),
    h("button", null, "Show"),
  );
  if (!entities.length)
    return [form, empty("No entities", "They come from structured tool results, and from a model's notes.")];

  const names = new Map(entities.map(({ id, name, aliases }) => [id, aliases.at(-1) ?? name]));
  const statements = entities.flatMap(({ id, kind, name, attributes }) =>
    [...attributes, ...relations.filter(({ subject }) => subject === id)].map((each) => ({ ...each, id, kind, name })),
  );
  const link = (id, text) => h("a", { href: focusOn(id) }, text);
  const draw = ({ id, kind, name, label, value, object, since, until, session, seq }, i, batch) =>
    h(
      "tr",
      null,
      h("td", null, id !== batch[i - 1]?.id && [muted(kind), " ", link(id, name)]),
      h("td", null, muted(label)),
      h("td.name", null, h(until ? "s" : "span", null, object ? link(object, names.get(object)) : value)),
      h("td", null, until ? `${day(since)} to ${day(until)}` : `since ${day(since)}`),
      h("td", null, sourceLink(session, seq)),
    );
  const body = h("tbody");
  const more = await inBatches(body, "More statements", statements, draw);
  const rows = h(".card.flush", null, table(["Entity", "Label", "Value", "Held", "Source"], body), more);
  return [form, drawing(names, relations), rows];
}

const day = (moment) => moment.slice(0, 10);
const focusOn = (entity) => address({ ...here(), entity });
const cut = (text) => (text.length > NAME_CHARS ? `${text.slice(0, NAME_CHARS - 1)}…` : text);

/** Draws the most connected entity in the middle, and the others around it, each beside those that it is linked to. */
function drawing(names, relations) {
  const neighbours = new Map([...names.keys()].map((id) => [id, new Set()]));
  for (const { subject, object } of relations) {
    neighbours.get(subject).add(object);
    neighbours.get(object).add(subject);
  }
  const order = new Set();
  function walk(id) {
    if (order.has(id) || order.size === MOST_DRAWN) return;
    order.add(id);
    neighbours.get(id).forEach(walk);
  }
  [...names.keys()].sort((a, b) => neighbours.get(b).size - neighbours.get(a).size).forEach(walk);

  const places = new Map([...order].map((id, i) => [id, place(i, order.size - 1)]));
  function edge({ subject, object, label, until }) {
    const [from, to] = [places.get(subject), places.get(object)];
    const line = svg("line", { x1: from.x, y1: from.y, x2: to.x, y2: to.y });
    const text = svg(
      "text",
      { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 - 6, "text-anchor": "middle" },
      cut(label),
    );
    return svg("g", { class: until ? "edge ended" : "edge" }, line, text);
  }
  function node([id, { x, y, side }]) {
    const anchor = ["end", "middle", "start"][side + 1];
    const text = svg("text", { x: x + side * 12, y: y + (side ? 5 : 24), "text-anchor": anchor }, cut(names.get(id)));
    return svg("a", { href: focusOn(id), class: "node" }, svg("circle", { cx: x, cy: y, r: 7 }), text);
  }
  const edges = relations.filter(({ subject, object }) => places.has(subject) && places.has(object)).map(edge);
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-label": "The graph" },
    edges,
    [...places].map(node),
  );
  const left = names.size > order.size ? ` ${names.size - order.size} more entities are in the table.` : "";
  return h(
    ".card.graph",
    null,
    picture,
    h("p.muted", null, `A dashed relation has ended. Choose an entity to see its neighbours.${left}`),
  );
}

function place(index, around) {
  if (!index) return { x: WIDTH / 2, y: HEIGHT / 2, side: 0 };
  const angle = (2 * Math.PI * (index - 0.5)) / around - Math.PI / 2 + (around === 1 ? -Math.PI / 2 : 0);
  const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
  return {
    x: WIDTH / 2 + dx * (WIDTH / 2 - MARGIN_X),
    y: HEIGHT / 2 + dy * (HEIGHT / 2 - MARGIN_Y),
    side: dx < 0 ? -1 : 1,
  };
}
