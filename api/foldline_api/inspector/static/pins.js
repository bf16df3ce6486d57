// Pins: the words that stay in every context.

import { ifWriting } from "./caller.js";
import { h } from "./dom.js";
import { action, chip, confirmed, empty, field, longText, muted, textForm, turnLink } from "./widgets.js";

export async function pinsTab({ routes, refresh }) {
  const { pins } = await routes.get("/pins");
  const changed = () => refresh({ fold: "", at: "" });
  const text = h("textarea", {
    name: "text",
    required: true,
    rows: 1,
    placeholder: "Kept word for word in every context",
  });
  const key = h("input", { name: "key", placeholder: "Optional", size: 12 });
  async function add() {
    const pin = { text: text.value, key: key.value || null };
    const { warning } = await routes.post("/pins", pin, { dry_run: true });
    if (!warning || confirm(`${warning}\n\nPin it all the same?`)) await routes.post("/pins", pin).then(changed);
  }
  const form = textForm("Pin", add, field("New pin", text), field("Key", key));

  function draw(pin) {
    const remove = confirmed(`Remove this pin from the agent's context?\n\n${pin.text}`, () =>
      routes.delete(`/pins/${encodeURIComponent(pin.id)}`).then(changed),
    );
    const about = h(
      ".line",
      null,
      chip(pin.origin, pin.origin === "caller" ? "busy" : "plain"),
      pin.key && muted(`key ${pin.key}`),
      pin.speaker && muted([pin.speaker, pin.date].filter(Boolean).join(", ")),
      pin.seq && turnLink(pin.seq),
    );
    return h(
      "li.heading",
      null,
      h(".stack.tight", null, longText(pin.text), about),
      ifWriting(action("Remove", remove)),
    );
  }
  const none = empty("No pins", "The workers pin what the user stresses, and a caller can add pins of its own.");
  return [ifWriting(form), pins.length ? h("ul.rows.card.flush", null, pins.map(draw)) : none];
}
