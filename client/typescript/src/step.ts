/**
 * Makes a session match the caller's history, and then reads from it.
 *
 * What the client remembers only saves posting messages twice. Turns are taken back only when the server itself
 * reports that it holds other turns, or more turns, than the history.
 */

import { ConflictError, FoldlineError } from "./errors.js";
import { encode, post } from "./posting.js";
import { type Api, data } from "./transport.js";
import type { Format, Policy, StepOptions } from "./types.js";

const ATTEMPTS = 5;
const REMEMBERED_SESSIONS = 1_000;

/** What this client last posted to a session. */
interface Posted {
  epoch: string;
  promptTurns: number;
  hashes: number[];
  policy: string;
}

const remembered = new WeakMap<Api, Map<string, Posted>>();

export class Step {
  private readonly prompt: string[];
  private readonly turns: string[];
  private readonly hashes: number[];
  private readonly policy: Policy;
  private readonly params: { path: { id: string } };

  constructor(
    private readonly api: Api,
    private readonly id: string,
    private readonly format: Format,
    history: readonly unknown[],
    private readonly options: StepOptions,
  ) {
    const { system, query: _query, rewind: _rewind, ...policy } = options;
    this.turns = encode(history);
    if (!history.length && !system) {
      throw new FoldlineError("invalid_request", "history: it is empty. To empty a session, rewind or delete it.");
    }
    // The prompt is handled apart from the turns, because a change to it must not count as an edit of the history.
    const firstTurn = history.findIndex((message) => !isSystem(message));
    this.prompt = this.turns.splice(0, firstTurn < 0 ? history.length : firstTurn);
    this.hashes = this.turns.map(hash);
    this.policy = policy;
    this.params = { path: { id } };
  }

  /** Store the history and return what `read` gives. Start over if that shows another writer's change. */
  async run<T extends { epoch: string; last_seq: number }>(read: () => Promise<T>): Promise<T> {
    const sessions = remembered.get(this.api) ?? new Map<string, Posted>();
    remembered.set(this.api, sessions);
    const policy = JSON.stringify(this.policy);
    let last = sessions.get(this.id);
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      let state: Pick<Posted, "epoch" | "promptTurns">;
      try {
        if (attempt === 0 && last?.policy === policy && last.hashes.length <= this.hashes.length) {
          await this.post(last.promptTurns, this.shared(last));
          state = last;
        } else {
          state = await this.reconcile(last);
        }
      } catch (error) {
        if (error instanceof ConflictError && ["turn_conflict", "sequence_gap"].includes(error.code)) continue;
        throw error;
      }
      const result = await read();
      if (result.epoch === state.epoch && result.last_seq === state.promptTurns + this.turns.length) {
        sessions.delete(this.id);
        sessions.set(this.id, { ...state, hashes: this.hashes, policy });
        if (sessions.size > REMEMBERED_SESSIONS) sessions.delete(sessions.keys().next().value!);
        return result;
      }
      last = undefined;
    }
    const message = "Something else keeps writing another history to this session. Give each conversation its own id.";
    throw new ConflictError("session_changing", message);
  }

  /** Set the policy and make the session match the history, taking back turns if necessary. */
  private async reconcile(last?: Posted): Promise<Pick<Posted, "epoch" | "promptTurns">> {
    let info = await data(this.api.PUT("/v1/sessions/{id}", { params: this.params, body: this.policy }));
    const known = info.last_seq && last?.epoch === info.epoch ? last : undefined;
    let promptTurns = this.prompt.length;
    if (info.last_seq) promptTurns = known?.promptTurns ?? (await this.countPromptTurns(info.last_seq));
    else if (promptTurns) await post(this.api, this.id, { messages: this.prompt, format: this.format, start: 1 });

    let matching = this.turns.length;
    try {
      await this.post(promptTurns, known ? this.shared(known) : 0);
    } catch (error) {
      if (!(error instanceof ConflictError && error.code === "turn_conflict")) throw error;
      matching = Number(error.extra.seq) - promptTurns - 1;
      this.refuseContextAsHistory(matching, Number(error.extra.seq));
    }
    const from = promptTurns + matching + 1;
    if (from <= info.last_seq) {
      if (this.options.rewind === false) {
        const message = `The history differs from the session at turn ${from} of ${info.last_seq}, and \`rewind\` is false.`;
        throw new ConflictError("history_differs", message, 0, { seq: from, last_seq: info.last_seq });
      }
      const params = { ...this.params, query: { from, branch: true } };
      info = await data(this.api.DELETE("/v1/sessions/{id}/turns", { params }));
      await this.post(promptTurns, matching);
    }
    return { epoch: info.epoch, promptTurns };
  }

  /** Return how many of the first turns are the same as in the history that was posted last. */
  private shared(last: Posted): number {
    const different = this.hashes.findIndex((each, index) => each !== last.hashes[index]);
    return different < 0 ? this.hashes.length : different;
  }

  private async countPromptTurns(lastSeq: number): Promise<number> {
    for (let seq = 1; seq <= lastSeq; seq++) {
      const params = { ...this.params, query: { from: seq, to: seq } };
      const { turns } = await data(this.api.GET("/v1/sessions/{id}/turns", { params }));
      if (turns[0]?.kind !== "system") return seq - 1;
    }
    return lastSeq;
  }

  /** Post all turns but the first `skip`. The prompt is always sent, since another process may have changed it. */
  private async post(promptTurns: number, skip: number): Promise<void> {
    const { system } = this.options;
    const leading = this.prompt.map((message) => JSON.parse(message));
    if (system && leading.length) leading.unshift(systemMessage(system, this.format));
    await post(this.api, this.id, {
      messages: this.turns.slice(skip),
      format: this.format,
      start: promptTurns + skip + 1,
      system: leading.length ? leading : system || [],
      firstIndex: this.prompt.length + skip,
    });
  }

  /** A context that is passed back as the history looks like an edit, and would replace turns with their summary. */
  private refuseContextAsHistory(index: number, seq: number): void {
    const marks = String.raw`<memory>\\nNotes on this conversation|turn ${seq} (shortened|left out)|_shortened\W+turn ${seq}\b`;
    if (new RegExp(marks).test(this.turns[index])) {
      const message = `messages[${this.prompt.length + index}] is from a context. Give \`step\` your own full history, never its result.`;
      throw new ConflictError("context_as_history", message, 0, { seq });
    }
  }
}

function isSystem(message: unknown): boolean {
  const { role, type, data } = (message ?? {}) as { role?: string; type?: string; data?: object };
  return role === "system" || role === "developer" || (type === "system" && data !== undefined);
}

function systemMessage(content: string | object[], format: Format): object {
  if (format === "langchain") return { type: "system", data: { content } };
  if (format === "gemini")
    return { role: "system", parts: typeof content === "string" ? [{ text: content }] : content };
  return { role: "system", content };
}

/** Return a hash of 53 bits. The platform's own hashes are asynchronous, and too slow for one call a message. */
function hash(text: string): number {
  let [low, high] = [0x811c9dc5, text.length];
  for (let at = 0; at < text.length; at++) {
    low = Math.imul(low ^ text.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ (low >>> 13), 0x5bd1e995);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
