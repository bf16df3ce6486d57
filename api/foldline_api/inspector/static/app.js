// Shows the page that the address names, and asks for a key when the API wants one.

import { call, key } from "./api.js";
import { caller } from "./caller.js";
import { fill, h } from "./dom.js";
import { knowledgePage } from "./knowledge.js";
import { here, restoreScroll } from "./place.js";
import { sessionPage } from "./session.js";
import { sessionsPage } from "./sessions.js";
import { userPage } from "./user.js";
import { field, show } from "./widgets.js";

const main = document.querySelector("main");
const flower = document.querySelector("#flower");
const forget = document.querySelector("#forget");
const who = document.querySelector("#who");
let open = null;

function close() {
  open?.visit.abort();
  open = null;
}

function route() {
  const { session, user, view } = here();
  if (session && open?.session === session && open.update) return open.update();
  close();
  const page = (open = { session, visit: new AbortController() });
  const { signal } = page.visit;
  document.title = session ? `${session} · Foldline` : "Foldline";
  show(fill(main), signal, async () => {
    if (!session && view === "knowledge") return knowledgePage(signal);
    if (!session) return user && view ? userPage(signal) : sessionsPage(signal);
    const { element, update } = await sessionPage(session, signal);
    page.update = update;
    return element;
  }).then(() => signal.aborted || restoreScroll() || scrollTo(0, 0));
}

async function start() {
  close();
  fill(main);
  forget.hidden = !key.get();
  const links = await call("GET", "v1/inspector/links").catch(({ status }) => ({ refused: status === 401 }));
  if (links.refused) return;
  Object.assign(caller, { tenant: links.tenant, read_only: links.read_only });
  fill(who, caller.tenant && `Tenant ${caller.tenant}${caller.read_only ? " · read-only" : ""}`);
  route();
  flower.hidden = !/^https?:\/\//i.test(links.flower ?? "");
  if (!flower.hidden) flower.href = links.flower;
}

function askForKey({ detail: problem }) {
  if (main.querySelector(".gate")) return;
  close();
  const refused = key.get() && h("p.trouble", { role: "alert" }, problem.message);
  key.forget();
  forget.hidden = true;
  fill(who);
  const title = "A key has no spaces, and only ASCII characters.";
  const input = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*", title });
  function onsubmit(event) {
    event.preventDefault();
    key.set(input.value.trim());
    start();
  }
  const form = h(
    "form.card.gate",
    { onsubmit },
    h("h1", null, "This Foldline needs a key"),
    h("p.muted", null, "Use one from ", h("code", null, "foldline keys create"), ". It is kept in this tab only."),
    field("API key", input),
    refused,
    h("button.primary", null, "Open"),
  );
  fill(main, form).removeAttribute("aria-busy");
  input.focus();
}

addEventListener("hashchange", route);
addEventListener("unauthorized", askForKey);
forget.addEventListener("click", () => {
  key.forget();
  start();
});
start();
