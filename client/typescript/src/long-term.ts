/** The handles on what outlasts a session: a user, and a knowledge base. */

import { allPages, type Api, data, segment } from "./transport.js";
import type { Query } from "./types.js";

/** What is remembered of one user. Get one from `Foldline.user`. */
export class User {
  private readonly path: { user: string };

  constructor(
    private readonly api: Api,
    readonly name: string,
  ) {
    this.path = { user: segment("The user", name, true) };
  }

  /** Return what lasts from the user's sessions with `remember`, oldest first. */
  memory() {
    const read = (offset?: number) =>
      this.api.GET("/v1/users/{user}/memory", { params: { path: this.path, query: { offset } } });
    return allPages(read, (page) => page.items);
  }

  /** Reword a line, here and in the memory of the session that it comes from. */
  correct(item: string, text: string) {
    return data(this.api.PUT("/v1/users/{user}/memory/{item}", { params: this.item(item), body: { text } }));
  }

  async strike(item: string): Promise<void> {
    await this.api.DELETE("/v1/users/{user}/memory/{item}", { params: this.item(item) });
  }

  /** Return the user's entities and relations, or one entity's neighbours. `at` keeps only what held then. */
  graph(query: Query<"get_graph"> = {}) {
    return data(this.api.GET("/v1/users/{user}/graph", { params: { path: this.path, query } }));
  }

  /** Search the turns of all the user's sessions. */
  search(q: string, query: Omit<Query<"search_user">, "q" | "user"> = {}) {
    return data(this.api.GET("/v1/search", { params: { query: { q, ...this.path, ...query } } }));
  }

  /** Delete all the sessions of this user and of their sub-agents, for good. */
  erase() {
    return data(this.api.DELETE("/v1/users/{user}", { params: { path: this.path } }));
  }

  private item(item: string) {
    return { path: { ...this.path, item: segment("The item id", item) } };
  }
}

/** One knowledge base. Get one from `Foldline.knowledge`. */
export class Knowledge {
  private readonly path: { base: string };

  constructor(
    private readonly api: Api,
    readonly name: string,
  ) {
    this.path = { base: segment("The base name", name) };
  }

  /** Add a text or Markdown document, or replace the one with this id. The first one creates the base. */
  put(id: string, text: string, options: { title?: string } = {}) {
    const request = { params: this.document(id), body: { text, ...options } };
    return data(this.api.PUT("/v1/knowledge/{base}/documents/{document}", request));
  }

  get(id: string) {
    return data(this.api.GET("/v1/knowledge/{base}/documents/{document}", { params: this.document(id) }));
  }

  /** Delete a document. It leaves the contexts that had recalled it. */
  async remove(id: string): Promise<void> {
    await this.api.DELETE("/v1/knowledge/{base}/documents/{document}", { params: this.document(id) });
  }

  /** List the documents, without their text. */
  documents() {
    const read = (after?: string) =>
      this.api.GET("/v1/knowledge/{base}/documents", { params: { path: this.path, query: { after } } });
    return allPages(read, (page) => page.documents);
  }

  /** Return the passages that best match the query. */
  async search(q: string, options: { limit?: number } = {}) {
    const params = { path: this.path, query: { q, ...options } };
    return (await data(this.api.GET("/v1/knowledge/{base}/search", { params }))).hits;
  }

  /** Delete the base with all its documents. */
  async delete(): Promise<void> {
    await this.api.DELETE("/v1/knowledge/{base}", { params: { path: this.path } });
  }

  private document(id: string) {
    return { path: { ...this.path, document: segment("The document id", id, true) } };
  }
}
