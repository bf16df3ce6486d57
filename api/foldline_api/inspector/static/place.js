// All that the page shows is named in the address, so any view can be linked to and the Back button works.

import { queryString } from "./api.js";

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
export const address = (params) => `#/${queryString(params)}`;

/** A whole number from the address, or undefined for anything else. */
export const numeric = (text) => (/^[1-9]\d{0,8}$/.test(text ?? "") ? Number(text) : undefined);

/** The address of a tab of this session, with the same preview of its context. */
export function tabAddress(tab, params) {
  const { session, budget, at, fold, query, last, q, role } = here();
  return address({ session, budget, at, fold, query, last, q, role, tab, ...params });
}

/** Goes to the address with these changes. If that is the present one, its view is loaded again. */
export function go(changes) {
  const before = location.href;
  location.hash = address({ ...here(), ...changes });
  if (location.href === before) dispatchEvent(new Event("hashchange"));
}

/** Changes the address without loading a view or adding a step for the Back button. */
export const amend = (changes) => history.replaceState(history.state, "", address({ ...here(), ...changes }));

/** What the address leaves out, such as how far the page is scrolled, is kept in its entry of the browser's history. */
export const remember = (values) => history.replaceState({ ...history.state, ...values }, "");
export const remembered = (name) => history.state?.[name];

/** Scrolls to where this entry of the history was left. Returns false if it is a new entry. */
export function restoreScroll() {
  const top = remembered("top");
  if (top !== undefined) scrollTo({ top });
  return top !== undefined;
}

const SCROLL_REST_MS = 150;
let scrolling;
// A view that is still loading is shorter than it was, so its scroll position must not replace the remembered one.
const rememberScroll = () =>
  document.querySelector(":is(main, .panel, .picture)[aria-busy]") || remember({ top: scrollY });
history.scrollRestoration = "manual";
addEventListener("click", rememberScroll, true);
addEventListener("hashchange", () => clearTimeout(scrolling));
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(rememberScroll, SCROLL_REST_MS);
});
