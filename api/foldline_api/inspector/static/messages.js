// A message of any of the six formats, drawn the same way.

import { h } from "./dom.js";
import { chip, longText, muted } from "./widgets.js";

const ROLES = new Map(
  Object.entries({ human: "user", ai: "assistant", model: "assistant", developer: "system", function: "tool" }),
);
const KNOWN_ROLES = ["system", "user", "assistant", "tool"];
const MEDIA = /image|audio|file|document|inline/;

const written = (value) => (typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? ""));
// The functions below pass on `draw`, which turns each text of the message into elements.
const labelled = (label, value, draw) => h(".block", null, h(".label", null, label), draw(written(value), ".code"));
const toolCall = (call, draw) => labelled(`Calls ${call.name ?? ""}`, call.arguments ?? call.input ?? call.args, draw);

function blocks(content, draw) {
  if (content === null || content === undefined || content === "") return [];
  return Array.isArray(content) ? content.map((part) => block(part, draw)) : [block(content, draw)];
}

function block(part, draw) {
  if (typeof part === "string") return draw(part);
  // A part of Gemini's has no type, and is known by its one field.
  const type = written(part?.type ?? Object.keys(part ?? {}).find((key) => part[key] !== null) ?? "block");
  if (type === "step-start") return null;
  if (part?.thought || (type === "reasoning" && part.text)) return labelled("Thinking", part.text, draw);
  const call = part?.functionCall ?? part?.function_call;
  if (call) return toolCall(call, draw);
  const response = part?.functionResponse ?? part?.function_response;
  if (response) return labelled("Result", response.response, draw);
  if (part?.toolInvocation ?? part?.toolCallId) return toolPart(part.toolInvocation ?? part, draw);
  if (typeof part?.text === "string") return draw(part.text);
  if (["tool_use", "tool_call", "function_call", "custom_tool_call"].includes(type)) return toolCall(part, draw);
  if (type === "tool_result" || type.endsWith("call_output")) {
    return h(
      ".block",
      null,
      h(".label", null, part.is_error ? "Error" : "Result"),
      blocks(part.content ?? part.output, draw),
    );
  }
  if (type === "thinking") return labelled("Thinking", part.thinking, draw);
  // Media is named and never loaded: its address is the user's text, and its data would be pages of base64.
  return MEDIA.test(type) && !type.endsWith("call") ? h("p", null, chip(type)) : labelled(type, part, draw);
}

// A tool part of the AI SDK holds a call, a result, or in a UI message both.
function toolPart(part, draw) {
  const name = part.toolName ?? written(part.type).replace("tool-", "");
  const output = part.errorText ?? (part.state ? part.output : part.output?.value) ?? part.result;
  return [
    (part.input ?? part.args) ? toolCall({ ...part, name }, draw) : null,
    output === undefined ? null : labelled(part.errorText ? "Error" : "Result", output, draw),
  ];
}

function read(posted, draw) {
  // LangChain wraps its fields in `data`, and a Responses item that is no message has no role.
  const message = posted.role ? posted : (posted.data ?? posted);
  if (!posted.role && !posted.data && !posted.parts)
    return { role: /output$/.test(posted.type) ? "tool" : "assistant", parts: [block(posted, draw)] };
  const named = message.role ?? posted.type ?? "user";
  const inContent = Array.isArray(message.content) ? message.content.map((part) => part?.id) : [];
  const calls = (message.tool_calls ?? []).filter((call) => !call.id || !inContent.includes(call.id));
  const parts = [
    message.reasoning_content ? labelled("Thinking", message.reasoning_content, draw) : null,
    blocks(message.parts ?? message.content ?? message.refusal, draw),
    blocks(message.parts ? null : message.toolInvocations, draw),
    [...calls, message.function_call]
      .filter(Boolean)
      .map((call) => toolCall(call.function ?? call.custom ?? call, draw)),
  ];
  return { role: ROLES.get(named) ?? named, name: message.name, parts };
}

export function messageCard(message, notes, draw = longText) {
  const { role, name, parts } = read(message, draw);
  return card(role, name, notes, parts);
}

export function card(role, name, notes, body) {
  const speaker = h(".speaker", null, h("strong", null, written(role)), name ? muted(written(name)) : null, notes);
  return h("li.message", { "data-role": KNOWN_ROLES.includes(role) && role }, speaker, h(".said", null, body));
}
