// One session: its figures, the timeline, and the tabs under them.

import { sessionRoutes } from "./api.js";
import { auditsTab } from "./audits.js";
import { branchesTab } from "./branches.js";
import { ifWriting } from "./caller.js";
import { contextTab, lookControls, lookOf } from "./context.js";
import { fill, h, keepingFocus } from "./dom.js";
import { memoryTab } from "./memory.js";
import { factsTab, topicsTab } from "./facts.js";
import { pinsTab } from "./pins.js";
import { address, amend, here, numeric, restoreScroll, tabAddress } from "./place.js";
import { searchTab } from "./search.js";
import { lag, saving, status } from "./status.js";
import { timeline } from "./timeline.js";
import { turnsTab } from "./turns.js";
import { versionsTab } from "./versions.js";
import { action, button, empty, failure, notice, show, time } from "./widgets.js";
import { capital, count, number, percent } from "./words.js";

const POLL_MS = 4_000;
const TABS = new Map(
  Object.entries({
    context: contextTab,
    turns: turnsTab,
    memory: memoryTab,
    topics: topicsTab,
    facts: factsTab,
    versions: versionsTab,
    audits: auditsTab,
    pins: pinsTab,
    branches: branchesTab,
    search: searchTab,
  }),
);

/** A part of the page that loads again only when `inputs` change, and then drops its load in progress. */
function part(element, pageSignal) {
  let shown, loading;
  return (inputs, load) => {
    if (shown === (shown = JSON.stringify(inputs))) return;
    loading?.abort();
    loading = new AbortController();
    const signal = AbortSignal.any([pageSignal, loading.signal]);
    return show(element, signal, () => load(signal));
  };
}

export async function sessionPage(id, signal) {
  const routes = sessionRoutes(id, signal);
  const read = () => Promise.all([routes.get(""), routes.get("/stats")]);
  const [heading, notices, figures, controls, tabs] = [
    h(".heading"),
    h(".notices"),
    h("dl.figures"),
    h(""),
    h("nav.tabs"),
  ];
  const [picture, panel] = [h(".picture"), h("section.panel")];
  const [showPicture, showPanel] = [part(picture, signal), part(panel, signal)];
  const contextFigure = h("");
  tabs.setAttribute("aria-label", "Views");
  let [session, stats] = await read();
  // `visits` counts the loads of the tabs, which read afresh at every step. `generation` counts those of the timeline.
  let [visits, generation] = [0, 0];
  let looked = {};

  /** The timeline and the tabs share one preview of the context. */
  function context(look) {
    const asked = JSON.stringify([look, visits]);
    if (looked.asked !== asked) {
      const answer = routes.get("/context", look);
      const current = (looked = { asked, answer });
      answer.then(
        (served) => looked === current && fill(contextFigure, contextWords(served)),
        () => {
          current.asked = null;
          if (looked === current) fill(contextFigure, figure("Context", "–", "See the timeline"));
        },
      );
    }
    return looked.answer;
  }

  let [outcome, reading] = [null, null];
  async function reload() {
    const own = (reading = read());
    panel.setAttribute("aria-busy", "true");
    const now = await own;
    if (own !== reading) return;
    if (hasMoved(now[0])) generation += 1;
    [session, stats] = now;
    visits += 1;
    summarize(session, stats);
    update();
  }

  /** Shows the session as an action has left it. `said` tells the user the outcome, until they move on. */
  function refresh(changes, said) {
    if (changes) amend(changes);
    outcome = said;
    generation += 1;
    return reload();
  }

  function navigated() {
    outcome = null;
    // If the session cannot be read, the tab is still loaded, and shows the error in its own place.
    reload().catch(() => {
      visits += 1;
      if (!signal.aborted) update();
    });
  }

  const hasMoved = (now) => ["last_seq", "version", "held", "epoch"].some((name) => now[name] !== session[name]);

  function summarize(now, nowStats, trouble) {
    const moved = hasMoved(now);
    const { format, policy } = now;
    const link = (label, params, name) => name && [label, h("a", { href: address(params) }, name), " · "];
    const about = [
      link("user ", { user: policy.user }, policy.user),
      link("sub-agent of ", { session: policy.parent }, policy.parent),
      [format, `${policy.profile} profile`].filter(Boolean).join(" · "),
    ];
    const title = h("", null, h("h1", null, id), h("p.muted", null, about, " · active ", time(now.active_at)));
    const again = button(
      moved ? "Show what is new" : "Refresh",
      () => refresh().catch(report),
      moved ? ".primary" : "",
    );
    keepingFocus(heading, [title, h(".controls", null, status(now), again)]);
    keepingFocus(notices, [trouble && failure(trouble), ...warnings(now, routes, refresh)]);
    fill(figures, sessionFigures(now, nowStats, contextFigure));
  }

  function report(error) {
    panel.removeAttribute("aria-busy");
    summarize(session, stats, error);
  }

  function update() {
    const params = here();
    const tab = TABS.has(params.tab) ? params.tab : "context";
    const look = lookOf(params, session);
    const view = (signal) => ({
      session,
      params,
      look,
      signal,
      refresh,
      routes: sessionRoutes(id, signal),
      context: () => context(look),
    });
    const link = (name) => h("a", { href: tabAddress(name), "aria-current": name === tab && "page" }, capital(name));
    keepingFocus(tabs, [...TABS.keys()].map(link));
    keepingFocus(controls, session.last_seq > 0 && lookControls(params, session));
    if (!session.last_seq) fill(contextFigure, figure("Context", "–", "No turns yet"));
    const pictured = showPicture([look, numeric(params.last), generation], (signal) =>
      session.last_seq ? timeline(view(signal)) : empty("No turns yet", "They appear here as the agent posts them."),
    );
    const inPanel = panel.contains(document.activeElement) && document.activeElement.name;
    const load = async (signal) => [outcome && notice(outcome), await TABS.get(tab)(view(signal))];
    Promise.all([showPanel([params, visits], load), pictured]).then(() => {
      if (inPanel) panel.querySelector(`[name="${inPanel}"]`)?.focus({ preventScroll: true });
      if (panel.ariaBusy || (!outcome && restoreScroll())) return;
      if (tabs.getBoundingClientRect().top < 0) tabs.scrollIntoView();
      const sought = panel.querySelector(".match") ?? panel.querySelector(".chosen");
      if (!outcome) sought?.scrollIntoView({ block: sought.matches(".match") ? "center" : "nearest" });
    });
  }

  let polled = JSON.stringify([session, stats]);
  async function poll() {
    if (signal.aborted) return;
    try {
      const now = document.hidden ? null : await read();
      if (now && polled !== (polled = JSON.stringify(now))) summarize(...now);
    } catch (error) {
      if (polled !== (polled = error.message)) report(error);
    }
    setTimeout(poll, POLL_MS);
  }

  summarize(session, stats);
  update();
  setTimeout(poll, POLL_MS);
  const card = h("section.card", null, h(".heading", null, h("h2", null, "Timeline"), controls), picture);
  return { element: [heading, notices, figures, card, tabs, panel], update: navigated };
}

const figure = (name, value, note) => [h("dt", null, name), h("dd.value", null, value), h("dd.muted", null, note)];

function contextWords({ tokens, budget, full_tokens }) {
  return figure(
    "Context",
    count(tokens, "token"),
    `${percent(tokens / full_tokens)} of the history · budget ${number(budget)}`,
  );
}

function sessionFigures(session, stats, contextFigure) {
  const priced = stats.reads
    ? `${saving(stats, "with_cache")} with a prompt cache · ${count(stats.reads, "read")}`
    : "No reads yet";
  const summarized = session.version
    ? `Version ${session.version} reaches turn ${number(session.through_seq)}`
    : "Nothing summarized yet";
  return [
    h("", null, figure("History", count(session.tokens, "token"), count(session.last_seq, "turn"))),
    contextFigure,
    h("", null, figure("Net saving", saving(stats, "without_cache"), priced)),
    h("", null, figure("Lag", lag(session), summarized)),
  ];
}

function warnings({ held, rejected, pending, lag, last_error }, routes, refresh) {
  const review = h("a.button", { href: tabAddress("versions", { version: held }) }, "Review it");
  const reopen = () =>
    routes.post(`/summaries/${rejected}/reopen`).then(() => refresh({ tab: "versions", version: rejected }));
  const stopReviews = () => routes.put("", { review: false }).then(() => routes.post("/compact").then(() => refresh()));
  const waiting = `${count(lag.turns, "turn")} cannot be summarized, and may be left out of contexts.`;
  return [
    held && notice(`Version ${held} is held for review. Until it is decided, ${waiting}`, review),
    rejected &&
      !pending &&
      notice(
        `Version ${rejected} was rejected, so ${waiting} You can approve it after all, and then correct its lines.`,
        ifWriting(action("Review it again", reopen), action("Go on without reviews", stopReviews)),
      ),
    last_error && failure({ message: last_error }),
  ];
}
