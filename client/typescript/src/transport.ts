/** Sends requests with retries, and turns failures into exceptions. */

import createClient, { type Client } from "openapi-fetch";
import { ConflictError, FoldlineError, NotFoundError, UnavailableError } from "./errors.js";
import type { paths } from "./schema.js";

const DEFAULT_URL = "http://127.0.0.1:8750";
const FIRST_BACKOFF_SECONDS = 0.25;
const MAX_BACKOFF_SECONDS = 60;
const RETRY_STATUSES = [408, 429, 502, 503, 504];
// The server recognizes a repeated POST of turns by its `start` or its idempotency key.
const REPEATABLE_POST = /\/(turns|compact)$/;

export interface ClientOptions {
  /** By default, FOLDLINE_URL or else this machine. */
  url?: string;
  /** By default, FOLDLINE_API_KEY. */
  apiKey?: string;
  /** The seconds that one attempt may take. The default is 30. */
  timeout?: number;
  /** How many more times a request is sent after a temporary failure. The default is 4. */
  retries?: number;
  fetch?: (request: Request) => Promise<Response>;
}

export type Api = Client<paths>;

export function connect(options: ClientOptions): Api {
  const env = globalThis.process?.env ?? {};
  const url = (options.url ?? env.FOLDLINE_URL)?.trim() || DEFAULT_URL;
  const key = (options.apiKey ?? env.FOLDLINE_API_KEY)?.trim();
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new FoldlineError("bad_url", `Foldline's URL is not valid. Write it as ${DEFAULT_URL}.`);
  }
  if (key && /[^ -~]/.test(key)) {
    throw new FoldlineError("bad_key", "The API key has characters that cannot be part of one. Copy it again.");
  }
  return createClient<paths>({
    baseUrl: url,
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    fetch: (request) => send(request, options),
  });
}

/** Return the body of an answer. A failure has been thrown by then. */
export async function data<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

/** Return a value for a URL's path. Only some routes take one with slashes, and no URL can hold "." or "..". */
export function segment(name: string, value: string, slashes = false): string {
  if (/^\.{0,2}$/.test(value ?? "") || (!slashes && value.includes("/"))) {
    throw new FoldlineError("invalid_request", `${name} is empty, has only dots or has a slash. Give one like a-1.`);
  }
  return value;
}

/** Return the items of all pages. `read` gets the `next` of the page before. */
export async function allPages<Page extends { next: unknown }, Item>(
  read: (cursor?: NonNullable<Page["next"]>) => Promise<{ data?: Page }>,
  itemsOf: (page: Page) => Item[],
): Promise<Item[]> {
  const items: Item[] = [];
  for (let page = await data(read()); ; page = await data(read(page.next!))) {
    items.push(...itemsOf(page));
    if (page.next === null) return items;
  }
}

async function send(request: Request, options: ClientOptions): Promise<Response> {
  const url = new URL(request.url);
  const isRepeatable = request.method !== "POST" || REPEATABLE_POST.test(url.pathname);
  const seconds = (options.timeout ?? 30) + Number(url.searchParams.get("wait"));
  for (let attempt = 0; ; attempt++) {
    let failure: FoldlineError;
    let pause = FIRST_BACKOFF_SECONDS * 2 ** attempt * (0.5 + Math.random() / 2);
    try {
      const signal = AbortSignal.timeout(Math.ceil(seconds * 1000));
      const response = await (options.fetch ?? fetch)(new Request(request.clone(), { signal }));
      // The body is read here, so that a connection that breaks in the middle of it is retried too.
      const body = await response.arrayBuffer();
      const isOurs = response.status === 204 || /json/.test(response.headers.get("Content-Type") ?? "");
      if (response.ok && isOurs) return new Response(body.byteLength ? body : null, response);
      failure = refusal(response.status, new TextDecoder().decode(body), url.origin);
      pause = Number(response.headers.get("Retry-After")) || pause;
    } catch (cause) {
      const message = `Foldline at ${url.origin} did not answer (${cause}). Start it with \`foldline up\`, or set FOLDLINE_URL.`;
      failure = Object.assign(new UnavailableError("no_answer", message), { cause });
    }
    const isTemporary = failure.status === 0 || RETRY_STATUSES.includes(failure.status);
    if (attempt >= (options.retries ?? 4) || !isTemporary || !(isRepeatable || failure.status === 429)) throw failure;
    await new Promise((resolve) => setTimeout(resolve, Math.min(pause, MAX_BACKOFF_SECONDS) * 1000));
  }
}

function refusal(status: number, body: string, origin: string): FoldlineError {
  const isTemporary = status >= 500 || RETRY_STATUSES.includes(status);
  try {
    const { code, detail, status: _status, title: _title, ...extra } = JSON.parse(body);
    const kind = isTemporary ? UnavailableError : ({ 404: NotFoundError, 409: ConflictError }[status] ?? FoldlineError);
    if (code && detail) return new kind(code, detail, status, extra);
  } catch {
    // This is some other server's page.
  }
  const message = `${origin} answered ${status}, but not as Foldline does. Check FOLDLINE_URL.`;
  return new (isTemporary ? UnavailableError : FoldlineError)("bad_answer", message, status);
}
