// Versions of the memory: what each one changed, and the review of one that is held.

import { ifWriting } from "./caller.js";
import { h } from "./dom.js";
import { numeric, tabAddress } from "./place.js";
import {
  action,
  addressForm,
  chip,
  confirmed,
  empty,
  failure,
  field,
  growing,
  longText,
  muted,
  time,
  turnLink,
} from "./widgets.js";
import { capital, count, span } from "./words.js";

const PAGE = 20;
const TONES = { active: "good", held: "warn", rejected: "bad", superseded: "plain" };

export async function versionsTab(view) {
  const { session, routes, params } = view;
  const newest = session.held ?? session.version;
  const listed = async (after, limit) => (await routes.get("/summaries", { after, limit })).summaries;
  // Rejected and superseded versions may lie beyond the newest one in use.
  const later = await listed(newest, 10 * PAGE);
  const chosen = numeric(params.version) ?? (newest || later.at(-1)?.version);
  if (!chosen) return empty("No versions yet", "The workers write one when enough turns have gathered.");

  const entry = ({ version, kind, status, from_seq, through_seq }) => {
    const words = [
      h("strong", null, `Version ${version}`),
      status !== "active" && chip(status, TONES[status]),
      muted(`${kind} · ${span(from_seq, through_seq)}`),
    ];
    return h(
      "li",
      null,
      h("a", { href: tabAddress("versions", { version }), "aria-current": version === chosen && "true" }, words),
    );
  };
  const list = h("ol", null, later.toReversed().map(entry));
  async function older(last) {
    const after = Math.max(0, last - PAGE);
    const page = last ? await listed(after, last - after) : [];
    return {
      items: page
        .filter(({ version }) => version <= last)
        .toReversed()
        .map(entry),
      next: after || null,
    };
  }
  const [more, shown] = await Promise.all([
    growing(list, "Older versions", older, newest),
    detail(view, chosen).catch((error) => {
      if (error.code !== "version_not_found") throw error;
      return failure(error, h("a.button", { href: tabAddress("versions") }, "Show the latest"));
    }),
  ]);
  return h(".split", null, h("nav.card.flush.choices", { "aria-label": "Versions" }, list, more), shown);
}

/** The actions that take the memory back: to this version, or to nothing, from which the workers make it again. */
function waysBack({ session, routes, refresh }, { version, status }) {
  const post = (path) => () => routes.post(path).then(() => refresh({ version: "", against: "" }));
  const rollBack = `Make version ${version} the latest? The versions after it can never be used again. No turn is lost.`;
  const rebuild =
    "Make the memory again from the turns? No present version can be used again, and a model is paid again.";
  return [
    status === "active" &&
      version !== session.version &&
      action("Go back to this version", confirmed(rollBack, post(`/summaries/${version}/rollback`))),
    action("Rebuild the memory", confirmed(rebuild, post("/rebuild"))),
  ];
}

async function detail(view, number) {
  const { routes, refresh, params } = view;
  const against = params.against === "0" ? 0 : numeric(params.against);
  const path = `/summaries/${number}`;
  const [version, diff] = await Promise.all([routes.get(path), routes.get(`${path}/diff`, { against })]);
  const spent = version.input_tokens + version.output_tokens;
  const about = `${capital(version.kind)} by ${version.author}${spent ? `, for ${count(spent, "token")}` : ""} · `;
  const decide = (verdict) => () => routes.post(`${path}/${verdict}`).then(() => refresh({ version: number }));
  const verdicts = h(
    ".controls",
    null,
    action("Approve", decide("approve"), ".primary"),
    action("Reject", decide("reject")),
  );
  const reasons = h(
    "",
    null,
    h("strong", null, "Held for review"),
    h(
      "ul",
      null,
      version.reasons.map((reason) => h("li", null, reason)),
    ),
  );
  return h(
    "article.card.stack",
    null,
    h(
      ".heading",
      null,
      h(
        "",
        null,
        h("h2", null, `Version ${number} `, chip(version.status, TONES[version.status])),
        h("p.muted", null, about, time(version.created_at)),
      ),
      h(
        ".controls",
        null,
        h("a.button", { href: tabAddress("context", { fold: number, at: "" }) }, "See it in a context"),
        ifWriting(waysBack(view, version)),
      ),
    ),
    version.reasons.length > 0 &&
      h(".banner", { "data-tone": "warn" }, reasons, version.status === "held" && ifWriting(verdicts)),
    h(
      ".heading",
      null,
      h(
        "h3",
        null,
        against === undefined ? "Changes " : `Changes from version ${against} `,
        muted(`${diff.added.length} added, ${diff.changed.length} changed, ${diff.removed.length} removed`),
      ),
      addressForm(
        "Compare",
        field("Compare with version", h("input", { name: "against", type: "number", min: 0, value: against })),
        h("button", null, "Compare"),
      ),
    ),
    h("ul.diff", null, changes(diff)),
    h("h3", null, "The whole memory"),
    longText(version.text),
  );
}

function changes({ added, changed, removed }) {
  const line = (tag, { part, place, text, seq }) =>
    h(
      "li",
      { "data-change": tag },
      muted(part === "notes" ? place : [part, place].filter(Boolean).join(" · ")),
      h(tag, null, text),
      turnLink(seq),
    );
  return [
    changed.map((change) => [line("del", change.old), line("ins", change.new)]),
    added.map((entry) => line("ins", entry)),
    removed.map((entry) => line("del", entry)),
  ];
}
