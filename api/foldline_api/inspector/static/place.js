// All that the page shows is named in the address, so any view can be linked to and the Back button works.

import { queryString } from "./api.js";

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
export const address = (params) => `#/${queryString(params)}`;

/** A whole number from the address, or undefined for anything else. */
export const numeric = (text) => (/^[1-9]\d{0,8}$/.test(text ?? "") ? Number(text) : undefined);

/** The address of a tab of this session, with the same preview of its context. */
export function tabAddress(tab, params) {
  const { session, budget, at, fold, query, last } = here();
  return address({ session, budget, at, fold, query, last, tab, ...params });
}

export function go(changes) {
  location.hash = address({ ...here(), ...changes });
}
