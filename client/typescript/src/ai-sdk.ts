/** Middleware for Vercel's AI SDK. It imports nothing from the SDK, so that it does not tie you to one release. */

import { unmarked, withMarks } from "./cache-marks.js";
import type { Foldline } from "./client.js";
import { FoldlineError } from "./errors.js";
import type { Context, StepOptions } from "./types.js";

export interface MiddlewareOptions extends Omit<StepOptions, "system" | "query"> {
  /** The session's id. A call may give another, as `providerOptions: { foldline: { session } }`. */
  session?: string;
  /** Called with each context before the model is. */
  onContext?: (context: Context) => void;
}

interface CallOptions {
  prompt: unknown[];
  providerOptions?: Record<string, Record<string, unknown>>;
}

type Part = Record<string, unknown>;

/** Return middleware for `wrapLanguageModel`, which stores each call's prompt and sends the context in its place. */
export function foldlineMiddleware(client: Foldline, options: MiddlewareOptions = {}) {
  return {
    specificationVersion: "v3" as const,
    async transformParams<Params extends CallOptions>({ params }: { params: Params }): Promise<Params> {
      const { session, onContext, ...policy } = { ...options, ...params.providerOptions?.foldline };
      if (!session) {
        const message = "session: give it to the middleware, or to the call in `providerOptions.foldline`.";
        throw new FoldlineError("invalid_request", message);
      }
      const prompt = params.prompt as Part[];
      const context = await client.session(session, { format: "ai-sdk" }).step(prompt.map(unmarked), policy);
      onContext?.(context);
      return { ...params, prompt: withMarks(context.messages.map(asPromptMessage), prompt) };
    },
  };
}

/** A provider takes a stricter form than a model message: parts in place of a plain text, and URLs as objects. */
function asPromptMessage(message: Part): Part {
  const { role, content } = message;
  if (role === "system") return message;
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : (content as Part[]);
  return { ...message, content: parts.map(withUrl) };
}

function withUrl(part: Part): Part {
  if (part.type !== "file") return part;
  const data = part.data as string | { url?: string };
  // From version 7 on, the data is an object that says what it holds.
  if (typeof data !== "string") return data.url ? { ...part, data: { ...data, url: new URL(data.url) } } : part;
  return URL.canParse(data.slice(0, 100)) ? { ...part, data: new URL(data) } : part;
}
