import { encode, post } from "./posting.js";
import { Step } from "./step.js";
import { runTool } from "./tools.js";
import { allPages, type Api, data, segment } from "./transport.js";
import type { Context, Format, Policy, Query, SessionInfo, StepOptions } from "./types.js";

type Version = number | "latest";

/** A handle on one conversation. Get one from `Foldline.session`. */
export class Session {
  constructor(
    private readonly api: Api,
    readonly id: string,
    readonly format?: Format,
  ) {
    segment("The session id", id);
  }

  /**
   * Store the agent's full history, and return the context to send to the model in its place.
   *
   * Only new messages are posted. If the history was edited or shortened, the session is rewound to match it, and what
   * that takes back is kept as a branch. Policy fields among the options are set on the session.
   */
  async step<Message>(history: readonly Message[], options: StepOptions = {}): Promise<Context<Message>> {
    const format = this.format ?? "openai";
    const read = () => this.context<Message>({ format, budget: options.budget, query: options.query });
    return new Step(this.api, this.id, format, history, options).run(read);
  }

  /** Store the full history as `step` does, without reading a context. Use it for the last reply of a run. */
  async sync(history: readonly unknown[], options: Omit<StepOptions, "query"> = {}): Promise<SessionInfo> {
    return new Step(this.api, this.id, this.format ?? "openai", history, options).run(() => this.info());
  }

  /** Append messages. With `start`, the turn number of the first, those already stored are compared and not added. */
  async post(
    messages: readonly unknown[],
    options: { system?: string | object[]; start?: number; idempotencyKey?: string } = {},
  ) {
    return post(this.api, this.id, { ...options, messages: encode(messages), format: this.format ?? "openai" });
  }

  /** Return the conversation, compressed to fit a token budget. */
  async context<Message = Record<string, unknown>>(query: Query<"get_context"> = {}): Promise<Context<Message>> {
    const params = this.params({ format: this.format, ...query });
    return (await data(this.api.GET("/v1/sessions/{id}/context", params))) as Context<Message>;
  }

  /** Return the original turns from `from` to `to`, inclusive. */
  turns(from = 1, to?: number) {
    const read = (next = from) => this.api.GET("/v1/sessions/{id}/turns", this.params({ from: next, to }));
    return allPages(read, (page) => page.turns);
  }

  /** Return the session's state, after waiting up to `wait` seconds for its background work to finish. */
  info(query: Query<"get_session"> = {}): Promise<SessionInfo> {
    return data(this.api.GET("/v1/sessions/{id}", this.params(query)));
  }

  /** Create the session, or change these fields of its policy. */
  configure(policy: Policy): Promise<SessionInfo> {
    return data(this.api.PUT("/v1/sessions/{id}", { ...this.at({}), body: policy }));
  }

  /** Delete the session and all of its data. */
  async delete(): Promise<void> {
    await this.api.DELETE("/v1/sessions/{id}", this.at({}));
  }

  /** Ask the workers to summarize as much as they can now. */
  compact(): Promise<SessionInfo> {
    return data(this.api.POST("/v1/sessions/{id}/compact", this.at({})));
  }

  /** Copy the session into a new one, optionally only up to and including turn `through`. */
  fork(id: string, options: { through?: number } = {}): Promise<SessionInfo> {
    return data(this.api.POST("/v1/sessions/{id}/fork", { ...this.at({}), body: { id, ...options } }));
  }

  /** Delete the turns from `from` on, and all that was derived from them. It is final unless `branch` is set. */
  rewind(from: number, options: { branch?: boolean } = {}): Promise<SessionInfo> {
    return data(this.api.DELETE("/v1/sessions/{id}/turns", this.params({ from, ...options })));
  }

  /** Erase one turn's content everywhere, for good. */
  erase(seq: number) {
    return data(this.api.DELETE("/v1/sessions/{id}/turns/{seq}", this.at({ seq })));
  }

  /** Return what was taken back and can still be restored, newest first. */
  async branches() {
    return (await data(this.api.GET("/v1/sessions/{id}/branches", this.at({})))).branches;
  }

  /** Bring back a branch. The turns that had taken its place become a new branch. */
  restore(branch: string): Promise<SessionInfo> {
    return data(this.api.POST("/v1/sessions/{id}/branches/{branch}/restore", this.at({ branch })));
  }

  async deleteBranch(branch: string): Promise<void> {
    await this.api.DELETE("/v1/sessions/{id}/branches/{branch}", this.at({ branch }));
  }

  /** Return the turns that best match the query, whether or not they have been summarized. */
  search(q: string, query: Omit<Query<"search_session">, "q"> = {}) {
    return data(this.api.GET("/v1/sessions/{id}/search", this.params({ q, ...query })));
  }

  /** Search beyond the session: the user's other sessions, their notes or graph, or the knowledge bases. */
  async lookUp(q: string, query: Omit<Query<"look_up">, "q">) {
    return (await data(this.api.GET("/v1/sessions/{id}/lookup", this.params({ q, ...query })))).lines;
  }

  /** Return one page of a turn's original text, optionally only a range of lines or the lines with a keyword. */
  expand(seq: number, query: Query<"read_turn"> = {}) {
    return data(this.api.GET("/v1/sessions/{id}/turns/{seq}/text", { params: { path: { id: this.id, seq }, query } }));
  }

  /** Return the definitions of the search, expand and pin tools, in the session's format. */
  async tools() {
    return (await data(this.api.GET("/v1/tools", { params: { query: { format: this.format } } }))).tools;
  }

  /** Run a model's call to one of `tools()`. A mistake that the model can correct is returned as text too. */
  runTool(name: string, input: unknown): Promise<string> {
    return runTool(this, name, input);
  }

  /** Keep a text word for word in every context. It replaces any earlier pin with the same `key`. */
  pin(text: string, options: { key?: string } = {}) {
    return data(this.api.POST("/v1/sessions/{id}/pins", { ...this.at({}), body: { text, ...options } }));
  }

  async pins() {
    return (await data(this.api.GET("/v1/sessions/{id}/pins", this.at({})))).pins;
  }

  async unpin(pin: string): Promise<void> {
    await this.api.DELETE("/v1/sessions/{id}/pins/{pin}", this.at({ pin }));
  }

  /** Return every line of the latest version of the memory. */
  async memory() {
    return (await data(this.api.GET("/v1/sessions/{id}/memory", this.at({})))).items;
  }

  /** Reword a line of the memory. No later summary or rebuild brings the old line back. */
  correct(item: string, text: string) {
    return data(this.api.PUT("/v1/sessions/{id}/memory/{item}", { ...this.at({ item }), body: { text } }));
  }

  /** Remove a line of the memory for good. */
  async strike(item: string): Promise<void> {
    await this.api.DELETE("/v1/sessions/{id}/memory/{item}", this.at({ item }));
  }

  topics() {
    const read = (from?: number) => this.api.GET("/v1/sessions/{id}/topics", this.params({ from }));
    return allPages(read, (page) => page.topics);
  }

  entities() {
    return data(this.api.GET("/v1/sessions/{id}/entities", this.at({})));
  }

  /** Return the versions of the memory, oldest first. */
  summaries(query: Pick<Query<"list_summaries">, "status"> = {}) {
    const read = (after?: number) => this.api.GET("/v1/sessions/{id}/summaries", this.params({ ...query, after }));
    return allPages(read, (page) => page.summaries);
  }

  summary(version: Version = "latest") {
    return data(this.api.GET("/v1/sessions/{id}/summaries/{version}", this.at({ version })));
  }

  /** Return what a version changed, compared with its parent or with the version `against`. */
  diff(version: Version = "latest", query: Query<"diff_summaries"> = {}) {
    const params = { path: { id: this.id, version }, query };
    return data(this.api.GET("/v1/sessions/{id}/summaries/{version}/diff", { params }));
  }

  /** Approve a version that is held for review. */
  approve(version: number) {
    return data(this.api.POST("/v1/sessions/{id}/summaries/{version}/approve", this.at({ version })));
  }

  reject(version: number) {
    return data(this.api.POST("/v1/sessions/{id}/summaries/{version}/reject", this.at({ version })));
  }

  /** Hold a rejected version for review again. */
  reopen(version: number) {
    return data(this.api.POST("/v1/sessions/{id}/summaries/{version}/reopen", this.at({ version })));
  }

  /** Restore an earlier version of the memory as the latest one. */
  rollBack(version: number): Promise<SessionInfo> {
    return data(this.api.POST("/v1/sessions/{id}/summaries/{version}/rollback", this.at({ version })));
  }

  /** Ask the workers to build the memory again from the original turns. */
  rebuild(): Promise<SessionInfo> {
    return data(this.api.POST("/v1/sessions/{id}/rebuild", this.at({})));
  }

  audits() {
    const read = (after?: number) => this.api.GET("/v1/sessions/{id}/audits", this.params({ after }));
    return allPages(read, (page) => page.audits);
  }

  /** Return the tokens posted and served, the spend on models, and the net saving. */
  stats() {
    return data(this.api.GET("/v1/sessions/{id}/stats", this.at({})));
  }

  /** Return the whole session as JSON Lines. */
  export(): Promise<string> {
    return data(this.api.GET("/v1/sessions/{id}/export", { ...this.at({}), parseAs: "text" }));
  }

  private params<const Parameters>(query: Parameters) {
    return { params: { path: { id: this.id }, query } };
  }

  private at<const Path extends object>(path: Path) {
    // An empty id would leave the URL of the whole collection, which a DELETE must never reach by accident.
    for (const [name, value] of Object.entries(path)) segment(`The ${name}`, String(value ?? ""));
    return { params: { path: { id: this.id, ...path } } };
  }
}
