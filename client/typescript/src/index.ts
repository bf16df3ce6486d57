export { Foldline } from "./client.js";
export { ConflictError, FoldlineError, NotFoundError, UnavailableError } from "./errors.js";
export type { Knowledge, User } from "./long-term.js";
export type { components, paths } from "./schema.js";
export type { Session } from "./session.js";
export { TOOL_NAMES } from "./tools.js";
export type { ClientOptions } from "./transport.js";
export type { Context, Format, Policy, SessionInfo, StepOptions } from "./types.js";
