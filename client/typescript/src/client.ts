import { Knowledge, User } from "./long-term.js";
import { Session } from "./session.js";
import { allPages, type Api, type ClientOptions, connect, data } from "./transport.js";
import type { Format } from "./types.js";

/** A client of one Foldline server. It opens no connection until the first request. */
export class Foldline {
  /** Every route, typed by the OpenAPI schema, as in `api.GET("/readyz")`. A failure throws a `FoldlineError`. */
  readonly api: Api;

  constructor(options: ClientOptions = {}) {
    this.api = connect(options);
  }

  /** Return a handle on a session. `format` is that of everything you post and read; the default is `openai`. */
  session(id: string, options: { format?: Format } = {}): Session {
    return new Session(this.api, id, options.format);
  }

  user(name: string): User {
    return new User(this.api, name);
  }

  knowledge(base: string): Knowledge {
    return new Knowledge(this.api, base);
  }

  /** List the sessions, or those of one user, sorted by id. */
  sessions(options: { user?: string } = {}) {
    const read = (after?: string) => this.api.GET("/v1/sessions", { params: { query: { ...options, after } } });
    return allPages(read, (page) => page.sessions);
  }

  async knowledgeBases() {
    return (await data(this.api.GET("/v1/knowledge"))).bases;
  }
}
