// Topics, and the facts that the memory holds.

import { h } from "./dom.js";
import { chip, empty, inBatches, longText, muted, table, turnLink } from "./widgets.js";

export async function topicsTab({ routes }) {
  const { topics } = await routes.get("/topics");
  if (!topics.length) return empty("No topics yet", "The workers find them as turns arrive.");
  const list = h("ol.rows.card.flush");
  const draw = ({ from, to, title, open, summary }) =>
    h(
      "li",
      null,
      h(
        ".line",
        null,
        h("strong", null, title || "Untitled"),
        turnLink(from, to),
        open && chip("open", "busy"),
        summary && chip("archived"),
      ),
      summary && longText(summary),
    );
  return [list, await inBatches(list, "Older topics", topics.toReversed(), draw)];
}

export async function factsTab({ routes }) {
  const found = await routes.get("/entities");
  const about = (owner, facts) => facts.map((fact) => ({ ...fact, owner }));
  const doing = (label, actions) =>
    actions.map((action) => ({ ...action, owner: action.owner || "Action", label, earlier: [] }));
  const facts = [
    ...about("Intent", found.intents),
    ...doing("to do", found.pending_actions),
    ...found.entities.flatMap(({ kind, name, attributes, relations }) =>
      about(`${kind} ${name}`.trim(), [...attributes, ...relations]),
    ),
    ...about("Other", found.facts),
    ...doing("done", found.finished_actions),
  ];
  if (!facts.length)
    return empty("No facts yet", "Identifiers, amounts and dates are recorded as turns are summarized.");
  const earlier = ({ value, seq }) => h(".muted", null, h("s", null, value), " ", turnLink(seq));
  const said = ({ sentence, speaker }) => sentence && h(".muted", null, `${speaker}: ${sentence}`);
  const draw = (fact, i, batch) =>
    h(
      "tr",
      null,
      h("td", null, fact.owner !== batch[i - 1]?.owner && h("strong", null, fact.owner)),
      h("td", null, muted(fact.label)),
      h("td.name", null, fact.value, said(fact), fact.earlier.toReversed().map(earlier)),
      h("td.number", null, turnLink(fact.seq)),
    );
  const body = h("tbody");
  const more = await inBatches(body, "More facts", facts, draw);
  return h(".card.flush", null, table(["About", "Label", "Value", ">Source"], body), more);
}
