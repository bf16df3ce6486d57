/** Runs a model's calls to the search, expand and pin tools. */

import { FoldlineError } from "./errors.js";
import type { Session } from "./session.js";

export const TOOL_NAMES = ["foldline_search", "foldline_expand", "foldline_pin"] as const;

const SEARCH_HITS = 5;
const MISTAKE_STATUSES = [404, 409, 413, 422];

// A model's arguments are unchecked. The server validates them, and its error goes back to the model.
type Fields = Record<string, any>;

export async function runTool(session: Session, name: string, input: unknown): Promise<string> {
  if (!TOOL_NAMES.some((known) => known === name)) {
    throw new FoldlineError("unknown_tool", `${name} is not a Foldline tool. The tools are ${TOOL_NAMES.join(", ")}.`);
  }
  try {
    return JSON.stringify(await run(session, name, parse(input)));
  } catch (error) {
    const isMistake =
      error instanceof FoldlineError &&
      error.code !== "bad_answer" &&
      (MISTAKE_STATUSES.includes(error.status) || error.code === "invalid_request");
    if (isMistake) return `Error: ${error.message}`;
    throw error;
  }
}

async function run(session: Session, name: string, given: Fields): Promise<object> {
  if (name === "foldline_pin") {
    const pin = await session.pin(given.text, filled(given, "key"));
    return { pinned: pin.text, ...filled(pin, "warning") };
  }
  if (name === "foldline_expand") {
    if (!/^\d+$/.test(given.seq)) throw new FoldlineError("invalid_request", "seq: give the turn's number.");
    const text = await session.expand(given.seq, filled(given, "keyword", "from_line", "to_line", "page"));
    return filled(text, ...Object.keys(text));
  }
  const limit = given.limit || SEARCH_HITS;
  if (given.scope) return { recalled: await session.lookUp(given.q, { scope: given.scope, limit }) };
  const { hits } = await session.search(given.q, { limit, ...filled(given, "role") });
  return { hits: hits.map((hit) => filled(hit, "seq", "role", "speaker", "said_at", "text")) };
}

function parse(input: unknown): Fields {
  try {
    const given = typeof input === "string" ? JSON.parse(input) : input;
    const isFlat = (value: unknown) => value === null || typeof value !== "object";
    if (typeof given === "object" && !Array.isArray(given) && Object.values(given).every(isFlat)) return given;
  } catch {
    // The error below says what is wrong.
  }
  throw new FoldlineError("invalid_request", "The arguments must be a JSON object of texts and numbers.");
}

/** Return the named fields that have a value. Models often send null or "" for optional arguments. */
function filled(fields: Fields, ...names: string[]): Fields {
  return Object.fromEntries(names.filter((name) => (fields[name] ?? "") !== "").map((name) => [name, fields[name]]));
}
