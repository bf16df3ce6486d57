/** Short names for the types of the OpenAPI schema. Fields have the same names as in the HTTP API. */

import type { components, operations } from "./schema.js";

export type Schemas = components["schemas"];
export type Query<Name extends keyof operations> = NonNullable<operations[Name]["parameters"]["query"]>;

export type Policy = Schemas["Policy"];
export type SessionInfo = Schemas["SessionOut"];
export type Format = Schemas["ContextOut"]["format"];
export type Context<Message = Record<string, unknown>> = Omit<Schemas["ContextOut"], "messages"> & {
  messages: Message[];
};

export interface StepOptions extends Policy {
  /** The system prompt, if it is not at the start of the history. */
  system?: string | object[];
  /** Also recall the old turns that are relevant to this text. */
  query?: string;
  /** With false, a history that was edited or shortened is an error. By default the session is rewound to match. */
  rewind?: boolean;
}
