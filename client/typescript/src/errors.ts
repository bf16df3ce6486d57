/** A failed request. `code` is stable, and the message names the cause and the remedy. */
export class FoldlineError extends Error {
  constructor(
    readonly code: string,
    message: string,
    /** The HTTP status, or 0 if there was no answer. */
    readonly status = 0,
    /** The other fields of the server's answer, such as `min_budget`. */
    readonly extra: Record<string, unknown> = {},
  ) {
    super(message);
    this.name = new.target.name;
  }
}

export class NotFoundError extends FoldlineError {}

export class ConflictError extends FoldlineError {}

/** The server could not be reached, or cannot serve for now, even after the retries. */
export class UnavailableError extends FoldlineError {}
