// The public routes. Paths are relative, so the page also works behind a proxy's prefix.

import { Problem } from "./problems.js";

const KEY = "foldline.key";

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

/** Builds a query string, leaving out the parameters that are unset or empty. */
export function queryString(params = {}) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function call(method, path, { params, body, signal } = {}) {
  const headers = {};
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  if (body) headers["Content-Type"] = "application/json";
  let response;
  try {
    response = await fetch(path + queryString(params), { method, headers, signal, body: JSON.stringify(body) });
  } catch {
    signal?.throwIfAborted();
    throw new Problem({ detail: "Foldline cannot be reached. Check that it is running." });
  }
  if (response.ok) return response.status === 204 ? null : response.json();
  const { status } = response;
  const problem = new Problem({ status, detail: "The server gave no usable answer.", ...(await fields(response)) });
  if (status === 401) dispatchEvent(new CustomEvent("unauthorized", { detail: problem }));
  throw problem;
}

// An error page from a proxy is not JSON.
const fields = (response) => response.json().catch(() => ({}));

export const sessionRoutes = (id, signal) => routesUnder(`v1/sessions/${encodeURIComponent(id)}`, signal);

/** The routes under one path. `signal` aborts their reads, but never a change. */
export function routesUnder(root, signal) {
  return {
    get: (path, params) => call("GET", root + path, { params, signal }),
    post: (path, body, params) => call("POST", root + path, { body, params }),
    put: (path, body) => call("PUT", root + path, { body }),
    delete: (path) => call("DELETE", root + path),
  };
}
