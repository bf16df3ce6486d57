// Pins: the words that stay in every context.

import { h } from "./dom.js";
import { action, chip, empty, field, longText, muted, turnLink } from "./widgets.js";

export async function pinsTab({ routes, refresh }) {
  const { pins } = await routes.get("/pins");
  // A change of pins ends the current fold, so the preview moves on to what the next read will get.
  const changed = () => refresh({ fold: "latest", at: "" });
  const text = h("input", {
    name: "text",
    required: true,
    maxlength: 10_000,
    placeholder: "Kept word for word in every context",
  });
  const key = h("input", { name: "key", maxlength: 200, placeholder: "Optional", size: 12 });
  const add = action("Pin", async () => {
    if (form.reportValidity()) await routes.post("/pins", { text: text.value, key: key.value || null }).then(changed);
  });
  add.firstChild.type = "submit";
  const form = h(
    "form.controls.wide",
    { onsubmit: (event) => event.preventDefault() },
    field("New pin", text),
    field("Key", key),
    add,
  );

  function draw(pin) {
    const remove = action("Remove", async () => {
      if (confirm(`Remove this pin from the agent's context?\n\n${pin.text.slice(0, 300)}`)) {
        await routes.delete(`/pins/${encodeURIComponent(pin.id)}`).then(changed);
      }
    });
    const about = h(
      ".line",
      null,
      chip(pin.origin, pin.origin === "caller" ? "busy" : "plain"),
      pin.key && muted(`key ${pin.key}`),
      pin.speaker && muted([pin.speaker, pin.date].filter(Boolean).join(", ")),
      pin.seq && turnLink(pin.seq),
    );
    return h("li.heading", null, h(".stack.tight", null, longText(pin.text), about), remove);
  }
  const none = empty("No pins", "Add one here. The workers also pin what the user stresses.");
  return [form, pins.length ? h("ul.rows.card.flush", null, pins.map(draw)) : none];
}
