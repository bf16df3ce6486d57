"""A scripted agent model on loopback. It speaks three providers' APIs, and refuses a request that they would refuse.

"Check orders 1-9" makes it call `lookup` for one order after another, and "Recall X" makes it search for X.
"""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.formats import provider_rules

FORMATS = {"/v1/chat/completions": "openai", "/v1/responses": "responses", "/v1/messages": "anthropic"}


def order_record(order):
    items = [{"sku": f"SKU-{order}-{i}", "name": f"steel bracket size {i}", "cents": 100 * i} for i in range(12)]
    return json.dumps({"order": order, "tracking": f"ZX{order:04d}Q", "status": "shipped", "items": items})


class Seen(NamedTuple):
    format: str
    body: dict

    @property
    def messages(self):
        return self.body["input" if self.format == "responses" else "messages"]

    @property
    def tokens(self):
        return provider_rules.tokens(self.format, self.messages, self.body.get("system"))

    @property
    def text(self):
        return "\n".join(provider_rules.texts(self.format, self.messages, self.body.get("system")))


class AgentModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.seen, self.numbers = [], itertools.count(1)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def _decide(seen, number):
    """A text, or a tool's name and arguments."""
    last = "\n".join(provider_rules.texts(seen.format, seen.messages[-1:]))
    calls = re.findall(r'\{"order": ?(\d+), ?"last": ?(\d+)\}', seen.text)
    if asked := re.search(r"^Check orders (\d+)-(\d+)", last):
        return "lookup", {"order": int(asked[1]), "last": int(asked[2])}
    if asked := re.search(r"^Recall (.+)", last):
        return "foldline_search", {"q": asked[1]}
    if '"hits"' in last:
        return f"Found: {last}"
    if "tracking" in last and calls and int(calls[-1][0]) < int(calls[-1][1]):
        return "lookup", {"order": int(calls[-1][0]) + 1, "last": int(calls[-1][1])}
    return f"Answer {number}."


def _chat(reply, number):
    message = {"role": "assistant", "content": reply, "refusal": None, "annotations": []}
    if isinstance(reply, tuple):
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        message |= {"content": None, "tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if isinstance(reply, tuple) else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {"id": f"chatcmpl-{number}", "object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def _responses(reply, number):
    if isinstance(reply, tuple):
        item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": reply[0]}
        item["arguments"] = json.dumps(reply[1])
    else:
        text = {"type": "output_text", "text": reply, "annotations": []}
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}
    output = [{"type": "reasoning", "id": f"rs_{number}", "summary": []}, item | {"status": "completed"}]
    fixed = {"object": "response", "created_at": 1, "status": "completed", "parallel_tool_calls": True, "tools": []}
    return {"id": f"resp_{number}", "output": output, "tool_choice": "auto", **fixed}


def _anthropic(reply, number):
    block = {"type": "text", "text": reply}
    if isinstance(reply, tuple):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": reply[0], "input": reply[1]}
    stop = {"stop_reason": "tool_use" if isinstance(reply, tuple) else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 1, "output_tokens": 1}
    return {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": [block], "usage": usage, **stop}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        seen, number = Seen(FORMATS[self.path.partition("?")[0]], body), next(self.server.numbers)
        self.server.seen.append(seen)
        if faults := provider_rules.faults(seen.format, seen.messages, body.get("system")):
            return self._send(400, json.dumps({"error": {"message": "; ".join(faults), "type": "invalid_request"}}))
        write = {"openai": _chat, "responses": _responses, "anthropic": _anthropic}[seen.format]
        answer = write(_decide(seen, number), number) | {"model": body["model"]}
        if body.get("stream"):
            event = {"type": "response.completed", "sequence_number": 0, "response": answer}
            return self._send(200, f"event: response.completed\ndata: {json.dumps(event)}\n\n", "text/event-stream")
        return self._send(200, json.dumps(answer))

    def _send(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", len(text.encode()))
        self.end_headers()
        self.wfile.write(text.encode())
