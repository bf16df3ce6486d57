// Branches: the turns that were taken back, and can still be restored.

import { ifWriting } from "./caller.js";
import { h } from "./dom.js";
import { action, confirmed, empty, muted, time } from "./widgets.js";
import { count, span } from "./words.js";

export async function branchesTab({ routes, refresh }) {
  const { branches } = await routes.get("/branches");
  if (!branches.length) return empty("No branches", "When an agent edits its history, the old turns are kept here.");

  function draw({ id, first_seq, last_seq, tokens, pins, opening, created_at, expires_at }) {
    const path = `/branches/${encodeURIComponent(id)}`;
    const restore = () => routes.post(`${path}/restore`).then(() => refresh());
    const remove = confirmed("Delete this branch, and any that go on from its turns?", () =>
      routes.delete(path).then(() => refresh()),
    );
    const about = h(
      ".line",
      null,
      h("strong", null, `Turns ${span(first_seq, last_seq)}`),
      muted(`${count(tokens, "token")} · ${count(pins, "pin")}`),
      muted("taken back ", time(created_at), " · expires ", time(expires_at)),
    );
    return h(
      "li.heading",
      null,
      h(".stack.tight", null, about, h(".text", { dir: "auto" }, opening)),
      ifWriting(h(".controls", null, action("Restore", restore, ".primary"), action("Delete", remove))),
    );
  }
  return [
    h("p.muted", null, "Restoring a branch keeps the turns that it replaces as a new branch."),
    h("ol.rows.card.flush", null, branches.map(draw)),
  ];
}
