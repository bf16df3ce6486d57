"""A model on loopback that plays an agent. It knows only what its context holds."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORDER = re.compile(r"ORD-\d+")


def reply(request):
    said = [message.get("content") or "" for message in request["messages"]]
    order = ORDER.search("\n".join(said))
    if "Which order" in said[-1]:
        return {"content": order[0] if order else "I do not know."}
    if "refund" not in said[-1]:
        return {"content": "Noted."}
    if not order or "refund" not in (tool["function"]["name"] for tool in request.get("tools", ())):
        return {"content": "What is your order number?"}
    call = {"name": "refund", "arguments": json.dumps({"order": order[0]})}
    return {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": call}]}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, answer = 200, {"choices": [{"message": reply(request), "finish_reason": "stop"}]}
        if request["model"] != "agent":
            status, answer = 404, {"error": {"message": "The model does not exist."}}
        elif "temperature" in request:
            status, answer = 400, {"error": {"message": "'temperature' supports only the default."}}
        elif not self.server.was_busy:
            self.server.was_busy = True
            status, answer = 429, {"error": {"message": "Rate limit reached."}}
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


@contextmanager
def fake_agent():
    """Gives its URL. Like a reasoning model it refuses a temperature, and it is rate limited once."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.was_busy = False
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
