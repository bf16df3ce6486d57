import assert from "node:assert/strict";
import { test } from "node:test";
import { ConflictError, Foldline, NotFoundError, type Session, TOOL_NAMES, UnavailableError } from "foldline";
import { assistant, chat, newId, user } from "./talk.js";

const client = new Foldline();
const stored = async (session: Session) => (await session.turns()).map((turn) => turn.message);

async function settle(session: Session) {
  while ((await session.info({ wait: 5 })).pending);
}

test("a step posts only what is new, in two requests", async () => {
  const sent: string[] = [];
  const spy = async (request: Request) => (sent.push(await request.clone().text()), fetch(request));
  const session = new Foldline({ fetch: spy }).session(newId());
  const history = [{ role: "system", content: "Be brief." }, ...chat(600)];
  await session.step(history, { budget: 800 });
  sent.length = 0;

  history.push(user("And one more?"));
  const context = await session.step(history, { budget: 800 });
  assert.deepEqual([sent.length, JSON.parse(sent[0]).messages], [2, [user("And one more?")]]);
  assert.ok(context.tokens <= 800 && context.full_tokens > 10_000);
  assert.deepEqual([context.messages[0], context.messages.at(-1)], [history[0], history.at(-1)]);
  assert.deepEqual(await stored(session), history);
});

test("an edit is kept as a branch, and a new prompt is no edit", async () => {
  const session = client.session(newId());
  await session.step(chat(3), { system: "Be brief." });
  const restarted = new Foldline().session(session.id);
  assert.equal((await restarted.step(chat(3), { system: "Be kind." })).messages[0].content, "Be kind.");
  assert.deepEqual(await session.branches(), []);

  const edited = [...chat(1), user("Cancel that.")];
  await assert.rejects(session.step(edited, { rewind: false }), { code: "history_differs" });
  await session.step(edited);
  assert.deepEqual(await stored(session), edited);
  await session.restore((await session.branches())[0].id);
  assert.deepEqual(await stored(session), chat(3));
});

test("a context is refused as a history", async () => {
  const session = client.session(newId());
  await session.sync(chat(60));
  await session.compact();
  await settle(session);
  const { messages } = await session.step(chat(60), { budget: 600 });
  await assert.rejects(session.step(messages), { code: "context_as_history", constructor: ConflictError });
});

test("a post whose answer was lost is stored once", async () => {
  let lost = 0;
  const lossy = async (request: Request) => {
    const response = await fetch(request);
    if (request.method === "POST" && !lost++) throw new TypeError("socket closed");
    return response;
  };
  const session = new Foldline({ fetch: lossy }).session(newId());
  assert.deepEqual(await session.post(chat(1)), { first_seq: 1, last_seq: 2 });
  assert.deepEqual([lost, await stored(session)], [2, chat(1)]);
});

test("errors name their cause", async () => {
  await assert.rejects(client.session(newId()).info(), NotFoundError);
  await assert.rejects(client.session(newId()).post([...chat(600), { role: "wizard" }]), /messages\[1200\]/);
  assert.throws(() => client.session("a/b"), /slash/);
  await assert.rejects(client.session(newId()).strike(".."), /dots/);
  const gateway = async () => new Response("<html>", { status: 502 });
  await assert.rejects(new Foldline({ fetch: gateway, retries: 0 }).sessions(), UnavailableError);
});

test("the session's methods and tools", async () => {
  const session = client.session(newId());
  await session.sync(chat(30), { user: session.id, budget: 600 });
  await session.compact();
  await settle(session);
  const { version } = await session.summary();
  assert.equal((await session.summaries({ status: "active" })).at(-1)?.version, version);
  assert.equal((await session.topics())[0].from, 1);
  assert.equal((await session.correct((await session.memory())[0].id, "A suite, not a room.")).author, "caller");
  assert.equal((await session.fork(newId(), { through: 4 })).last_seq, 4);
  assert.match(await session.export(), /AUR-7029/);

  assert.equal((await session.tools()).length, TOOL_NAMES.length);
  const [{ seq }] = JSON.parse(await session.runTool("foldline_search", '{"q": "AUR-7003", "role": null}')).hits;
  assert.match(await session.runTool("foldline_expand", { seq }), /AUR-7003/);
  assert.match(await session.runTool("foldline_expand", { seq: 99 }), /^Error: .*no turn 99/);
  await session.runTool("foldline_pin", { text: "No stairs.", key: "" });
  await session.erase(seq);
  const context = JSON.stringify(await session.context());
  assert.ok(context.includes("No stairs.") && !context.includes("AUR-7003"));
  await client.user(session.id).erase();
  assert.deepEqual(await client.sessions({ user: session.id }), []);
});

test("a returning user and a knowledge base", async () => {
  const [name, first] = [newId(), client.session(newId())];
  await first.sync([user("Never book me a window seat."), assistant("Noted.")], { user: name, remember: true });
  await settle(first);
  await client.knowledge(name).put("hr/leave.md", "Five days of unused leave carry over.");
  while (!(await client.knowledge(name).documents())[0].indexed);

  const policy = { user: name, remember: true, knowledge: [name], recall: "auto" as const };
  const context = await client.session(newId()).step([user("How much unused leave will carry over?")], policy);
  assert.match(JSON.stringify(context.messages), /window seat.*Five days/);
  await client.user(name).strike((await client.user(name).memory())[0].id);
  assert.deepEqual(await client.user(name).memory(), []);
});
