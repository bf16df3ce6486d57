// The public routes. Paths are relative, so the page also works behind a proxy's prefix.

const KEY = "foldline.key";

export class Problem extends Error {
  constructor(fields) {
    super(fields.detail);
    Object.assign(this, fields);
  }
}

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
    throw new Problem({ title: "No answer", detail: "Foldline cannot be reached. Check that it is running." });
  }
  if (response.ok) return response.status === 204 ? null : response.json();
  const { status } = response;
  const problem = new Problem({ status, detail: `The server answered ${status}.`, ...(await fields(response)) });
  if (status === 401) dispatchEvent(new CustomEvent("unauthorized", { detail: problem }));
  throw problem;
}

// An error page from a proxy is not JSON.
const fields = (response) => response.json().catch(() => ({}));

/** The routes of one session. `signal` aborts its reads, but never a change. */
export function sessionRoutes(id, signal) {
  const root = `v1/sessions/${encodeURIComponent(id)}`;
  return {
    get: (path, params) => call("GET", root + path, { params, signal }),
    post: (path, body) => call("POST", root + path, { body }),
    delete: (path) => call("DELETE", root + path),
  };
}
