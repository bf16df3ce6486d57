// What the audits of the memory against the raw turns have found.

import { h } from "./dom.js";
import { tabAddress } from "./place.js";
import { chip, empty, inBatches, muted, time, turnLink } from "./widgets.js";
import { count } from "./words.js";

export async function auditsTab({ routes, session }) {
  const audits = [];
  for (let after = 0; after !== null;) {
    const page = await routes.get("/audits", { after, limit: 1_000 });
    audits.push(...page.audits);
    after = page.next;
  }
  const list = h("ol.rows.card.flush");
  if (audits.length) return [list, await inBatches(list, "Older audits", audits.toReversed(), draw, 50)];
  return empty(
    "No audits yet",
    `The memory is checked against the raw turns after every ${count(session.policy.audit_rounds, "summarized round")}.`,
  );
}

const versionLink = (version) => h("a", { href: tabAddress("versions", { version }) }, `version ${version}`);

function draw({ from_seq, through_seq, version, repair, author, created_at, findings }) {
  const verdict = findings.length
    ? chip(count(findings.length, "finding"), findings.some((f) => f.serious) ? "bad" : "warn")
    : chip("Sound", "good");
  const finding = ({ kind, serious, text, seq }) =>
    h("li.line", null, chip(kind, serious ? "bad" : "plain"), h("span", null, text), turnLink(seq));
  return h(
    "li",
    null,
    h(
      ".line",
      null,
      verdict,
      turnLink(from_seq, through_seq),
      h("span", null, "in ", versionLink(version), repair ? [", repaired by ", versionLink(repair)] : null),
      muted(`${author} · `, time(created_at)),
    ),
    findings.length > 0 && h("ul.findings", null, findings.map(finding)),
  );
}
