import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, jsonSchema, modelMessageSchema, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import type { ModelMessage, UIMessage } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { Foldline } from "foldline";
import { foldlineMiddleware } from "foldline/ai-sdk";
import { chat, newId } from "./talk.js";

const STEPS = 30;
const client = new Foldline();
const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};
const finishReason = { unified: "stop" as const, raw: "stop" };

test("a tool loop stays within its budget, in one session, with its signatures", async () => {
  const model: MockLanguageModelV3 = new MockLanguageModelV3({
    doGenerate: async () => {
      const step = model.doGenerateCalls.length;
      const providerMetadata = { google: { thoughtSignature: `signature-${step}` } };
      const call = {
        type: "tool-call" as const,
        toolCallId: `c${step}`,
        toolName: "read",
        input: "{}",
        providerMetadata,
      };
      return { content: [call], finishReason: { unified: "tool-calls", raw: "" }, usage, warnings: [] };
    },
  });
  const [session, sizes] = [newId(), [] as number[]];
  const middleware = foldlineMiddleware(client, { session, budget: 1_500, onContext: (c) => sizes.push(c.tokens) });
  await generateText({
    model: wrapLanguageModel({ model, middleware }),
    system: "Be careful.",
    prompt: "Read every page.",
    tools: {
      read: tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => "A line of text. ".repeat(40) }),
    },
    stopWhen: stepCountIs(STEPS),
  });

  assert.ok(sizes.length === STEPS && Math.max(...sizes) <= 1_500);
  const { prompt } = model.doGenerateCalls.at(-1)!;
  assert.ok(prompt.length < STEPS && prompt.every((each) => each.role === "system" || Array.isArray(each.content)));
  assert.match(JSON.stringify(prompt), new RegExp(`Be careful.*Read every page.*signature-${STEPS - 1}`));
  assert.equal((await client.session(session).info()).last_seq, 2 * STEPS);
  assert.deepEqual(await client.session(session).branches(), []);
});

test("a stream keeps its files, and takes its session from the call", async () => {
  const stream = convertArrayToReadableStream([{ type: "finish" as const, finishReason, usage }]);
  const model = new MockLanguageModelV3({ supportedUrls: { "image/*": [/.*/] }, doStream: { stream } });
  const [session, url] = [newId(), new URL("https://example.invalid/cat.png")];
  const images = [Buffer.from("hello"), url].map((image) => ({
    type: "image" as const,
    image,
    mediaType: "image/png",
  }));
  await streamText({
    model: wrapLanguageModel({ model, middleware: foldlineMiddleware(client, { budget: 20_000 }) }),
    messages: [{ role: "user", content: images }],
    providerOptions: { foldline: { session } },
  }).consumeStream();

  const sent = model.doStreamCalls[0].prompt[0].content as { data: unknown }[];
  assert.deepEqual([sent[0].data, sent[1].data], [btoa("hello"), url]);
  assert.equal((await client.session(session).info()).last_seq, 1);
});

test("a moving cache mark is no edit, and stays on the last message", async () => {
  const [session, providerOptions] = [newId(), { anthropic: { cacheControl: { type: "ephemeral" } } }];
  const { transformParams } = foldlineMiddleware(client, { session, budget: 500 });
  const history = chat(20).map(({ role, content }) => ({ role, content: [{ type: "text", text: content }] }));
  for (let end = 0; end < history.length; end += 2) {
    const sent = [...history.slice(0, end), { ...history[end], providerOptions }];
    const { prompt } = await transformParams({ params: { prompt: sent } });
    assert.deepEqual(
      prompt.filter((message) => "providerOptions" in message),
      [sent.at(-1)],
    );
  }
  assert.deepEqual(await client.session(session).branches(), []);
});

test("UI messages come back as valid model messages", async () => {
  const history: UIMessage[] = chat(40).map(({ role, content }, id) => ({
    id: String(id),
    role,
    parts: [{ type: "text", text: content }],
  }));
  history
    .at(-1)!
    .parts.unshift({ type: "tool-book", toolCallId: "a", state: "output-available", input: {}, output: 7 });
  const session = client.session(newId(), { format: "ai-sdk" });
  await session.sync(history);
  const { messages } = await session.context<ModelMessage>({ budget: 500 });
  for (const message of messages) modelMessageSchema.parse(message);
  assert.match(JSON.stringify(messages), /"tool-call".*"tool-result"/);
});
