// One session: its figures, the timeline, and the tabs under them.

import { sessionRoutes } from "./api.js";
import { auditsTab } from "./audits.js";
import { contextTab, lookControls, lookOf } from "./context.js";
import { fill, h } from "./dom.js";
import { factsTab, topicsTab } from "./memory.js";
import { pinsTab } from "./pins.js";
import { go, here, numeric, tabAddress } from "./place.js";
import { searchTab } from "./search.js";
import { lag, saving, status } from "./status.js";
import { timeline } from "./timeline.js";
import { turnsTab } from "./turns.js";
import { versionsTab } from "./versions.js";
import { button, empty, failure, show, time } from "./widgets.js";
import { capital, count, number, percent } from "./words.js";

const POLL_MS = 4_000;
const TABS = new Map(
  Object.entries({
    context: contextTab,
    turns: turnsTab,
    topics: topicsTab,
    facts: factsTab,
    versions: versionsTab,
    audits: auditsTab,
    pins: pinsTab,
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
  let generation = 0;
  let looked = {};

  /** The timeline and the tabs share one preview of the context. */
  function context(look) {
    const asked = JSON.stringify([look, generation]);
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

  async function refresh(changes) {
    [session, stats] = await read();
    generation += 1;
    summarize(session, stats);
    if (changes) go(changes);
    update();
  }

  function summarize(now, nowStats, trouble) {
    const moved = ["last_seq", "version", "held"].some((name) => now[name] !== session[name]);
    const { format, policy } = now;
    const about = [policy.user && `user ${policy.user}`, format, `${policy.profile} profile`].filter(Boolean);
    const title = h(
      "",
      null,
      h("h1", null, id),
      h("p.muted", null, about.join(" · "), " · active ", time(now.active_at)),
    );
    const again = button(
      moved ? "Show what is new" : "Refresh",
      () => refresh().catch(report),
      moved ? ".primary" : "",
    );
    keepingFocus(heading, [title, h(".controls", null, status(now), again)]);
    keepingFocus(notices, [trouble && failure(trouble), ...warnings(now)]);
    fill(figures, sessionFigures(now, nowStats, contextFigure));
  }

  const report = (error) => summarize(session, stats, error);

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
    showPicture([look, numeric(params.last), generation], (signal) =>
      session.last_seq ? timeline(view(signal)) : empty("No turns yet", "They appear here as the agent posts them."),
    );
    const inPanel = panel.contains(document.activeElement) && document.activeElement.name;
    showPanel([{ ...params, last: null }, generation], (signal) => TABS.get(tab)(view(signal)))?.then(() => {
      if (tabs.getBoundingClientRect().top < 0) tabs.scrollIntoView();
      panel.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
      if (inPanel) panel.querySelector(`[name="${inPanel}"]`)?.focus();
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
  return { element: [heading, notices, figures, card, tabs, panel], update };
}

/** Redraws without throwing a keyboard user back to the top of the page. */
function keepingFocus(element, content) {
  const controls = () => [...element.querySelectorAll("a, button, input, select")];
  const place = controls().indexOf(document.activeElement);
  fill(element, content);
  controls()[place]?.focus({ preventScroll: true });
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

function warnings({ held, last_error }) {
  const review = h("a.button", { href: tabAddress("versions", { version: held }) }, "Review it");
  return [
    held &&
      h(
        ".banner",
        { "data-tone": "warn" },
        h("p", null, `Version ${held} is held, and folding waits behind it.`),
        review,
      ),
    last_error && failure({ title: "The last job failed", message: last_error }),
  ];
}
