/** Encodes messages, and posts any number of them in batches that fit the server's limits. */

import { FoldlineError } from "./errors.js";
import { type Api, data } from "./transport.js";
import type { Format, Schemas } from "./types.js";

const BATCH_MESSAGES = 1_000;
const BATCH_CHARS = 4 * 2 ** 20;
const BYTES_AT_ONCE = 8_192;

export interface Batch {
  /** Each message as JSON. */
  messages: string[];
  format: Format;
  /** The turn number of the first message. Without it, the messages are appended. */
  start?: number;
  system?: unknown;
  idempotencyKey?: string;
  /** The first message's index in the caller's own list, so that an error can point into that list. */
  firstIndex?: number;
}

/** Return each message as JSON, with binary data in base64. */
export function encode(messages: readonly unknown[]): string[] {
  if (!Array.isArray(messages))
    throw new FoldlineError("invalid_request", "messages: give a list, even of one message.");
  return messages.map((message, index) => {
    try {
      return JSON.stringify(message ?? null, withBase64);
    } catch (error) {
      throw new FoldlineError("not_json", `messages[${index}] cannot be written as JSON: ${error}`);
    }
  });
}

function withBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // A Buffer has already been turned into a list of numbers in `value`.
  const given = this[key];
  if (!(given instanceof Uint8Array || given instanceof ArrayBuffer)) return value;
  const bytes = new Uint8Array(given);
  let text = "";
  for (let at = 0; at < bytes.length; at += BYTES_AT_ONCE) {
    text += String.fromCharCode(...bytes.subarray(at, at + BYTES_AT_ONCE));
  }
  return btoa(text);
}

export async function post(api: Api, id: string, batch: Batch): Promise<Schemas["ReceiptOut"]> {
  const key = batch.idempotencyKey ?? (batch.start === undefined ? crypto.randomUUID() : undefined);
  let whole: Schemas["ReceiptOut"] | undefined;
  for (const [first, messages] of split(batch.messages)) {
    const start = batch.start !== undefined && whole ? whole.last_seq + 1 : batch.start;
    const fields = JSON.stringify({ format: batch.format, start, system: first ? undefined : batch.system });
    try {
      const receipt = await data(
        api.POST("/v1/sessions/{id}/turns", {
          params: { path: { id } },
          headers: key ? { "Idempotency-Key": encodeURIComponent(first ? `${key}+${first}` : key) } : {},
          body: { messages: [] },
          bodySerializer: () => `${fields.slice(0, -1)},"messages":[${messages.join(",")}]}`,
        }),
      );
      whole = { ...receipt, first_seq: (whole ?? receipt).first_seq };
    } catch (error) {
      if (error instanceof FoldlineError) pointIntoList(error, first, batch.firstIndex ?? 0);
      throw error;
    }
  }
  return whole!;
}

/** The server counts messages from the start of one request, but the caller from the start of the whole list. */
function pointIntoList(error: FoldlineError, posted: number, firstIndex: number): void {
  const { index } = error.extra;
  if (posted) error.extra.posted = posted;
  if (typeof index === "number") {
    error.extra.index = index + posted + firstIndex;
    error.message = error.message.replace(`messages[${index}]`, `messages[${error.extra.index}]`);
  }
}

/** Yield the index of each batch's first message, and the batch. No messages make one empty batch. */
function* split(messages: string[]): Generator<[number, string[]]> {
  let first = 0;
  let size = 0;
  for (const [index, message] of messages.entries()) {
    if (index > first && (index - first === BATCH_MESSAGES || size + message.length > BATCH_CHARS)) {
      yield [first, messages.slice(first, index)];
      [first, size] = [index, 0];
    }
    size += message.length;
  }
  yield [first, messages.slice(first)];
}
