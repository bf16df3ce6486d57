// The lines of a memory, each of which can be reworded or struck.

import { ifWriting } from "./caller.js";
import { fill, h } from "./dom.js";
import { action, button, chip, confirmed, empty, inBatches, longText, muted, textForm, turnLink } from "./widgets.js";
import { count, number } from "./words.js";

export async function memoryTab({ routes, refresh }) {
  const { items, version, through_seq } = await routes.get("/memory");
  if (!items.length) return empty("Nothing is remembered yet", "The workers summarize the older turns as they gather.");
  const draw = (item) => memoryLine(item, turnLink(item.turns[0], item.turns.at(-1)), routes, refresh);
  const list = h("ol.rows.card.flush");
  const about = `${count(items.length, "line")} · version ${version}, through turn ${number(through_seq)}`;
  return [h("p.muted", null, about), list, await inBatches(list, "More lines", items, draw)];
}

/** One line, with its `source`. `routes` are those of the session or the user that it belongs to. */
export function memoryLine({ id, text, author, kind, speaker }, source, routes, refresh) {
  const path = `/memory/${encodeURIComponent(id)}`;
  const body = h(".stack.tight");
  const about = h(
    ".line",
    null,
    source,
    muted(speaker || kind),
    author !== "local" && chip(author === "caller" ? "corrected" : author, author === "caller" ? "busy" : "plain"),
  );
  const read = () => fill(body, longText(text), about);
  function edit() {
    const input = h("textarea", { "aria-label": "New wording", required: true, rows: 2 }, text);
    async function save() {
      const { warning } = await routes.put(path, { text: input.value });
      if (warning) window.alert(warning);
      refresh();
    }
    fill(body, textForm("Save", save, h(".field", null, input), button("Cancel", read)), about);
    input.focus();
  }
  const strike = confirmed(`Strike this line from the memory?\n\n${text}`, () =>
    routes.delete(path).then(() => refresh()),
  );
  return h(
    "li.heading",
    null,
    read(),
    ifWriting(h(".controls", null, button("Reword", edit), action("Strike", strike))),
  );
}
