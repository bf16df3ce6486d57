"""An embeddings server, a change of embedder, and the multilingual one."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from foldline import Foldline
from foldline_core.embedders import multilingual
from foldline_core.embedders.server import ServerEmbedder
from foldline_core.errors import FoldlineError
from foldline_core.runtime.settings import Settings
from tests.longterm.visits import indexed
from tests.stack import eventually
from tests.talk import chat, user

TOLD = "The zither stands in the attic."
SYNONYM = "qwxyz"
"""Only the fake server knows that this means a zither."""


class Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.keys.add(self.headers["Authorization"])
        self.server.answering.wait()
        vectors = ([1, 0, 0] if "zither" in text or SYNONYM in text else [0, 1, len(text) / 99] for text in texts)
        self.send_response(400 if "refuse me" in texts else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"index": i, "embedding": v} for i, v in enumerate(vectors)]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.keys, server.answering = set(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


def test_a_change_reindexes_in_the_background_and_search_goes_on_while_the_server_hangs(start_foldline, server):
    stack = start_foldline()
    session = stack.session()
    session.post([*chat(4), user(TOLD), *chat(4, 1)])
    session.settle()
    with Foldline(stack.url, "") as client:
        client.knowledge("house").put("a", f"# Attic\n{TOLD}\n# Cellar\nThe cider is in the cellar.")
        indexed(client, "house")

    for part in (*stack.apis, *stack.workers):
        part.stop()
    stack.env |= {
        "FOLDLINE_EMBEDDINGS_MODEL": "small",
        "FOLDLINE_EMBEDDINGS_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
        "FOLDLINE_EMBEDDINGS_API_KEY": "embeddings-key",
    }
    stack.add_worker()
    with Foldline(stack.add_api().url, "") as client:

        def best(query):
            hits = client.session(session.id).search(query).hits, client.knowledge("house").search(query)
            return [each[0].text for each in hits if each]

        assert best("zither") == [TOLD, TOLD]
        assert best(SYNONYM) == []
        server.answering.set()
        eventually(lambda: best(SYNONYM) == [TOLD, TOLD])
    assert server.keys == {"Bearer embeddings-key"}


def test_a_text_that_the_server_refuses_holds_up_no_other(server):
    server.answering.set()
    settings = Settings(embeddings_model="m", embeddings_base_url=f"http://127.0.0.1:{server.server_port}/v1")
    assert ServerEmbedder(settings).embed([TOLD, "refuse me", TOLD]).tolist() == [[1, 0, 0], [0, 0, 0], [1, 0, 0]]


def test_missing_files_of_the_multilingual_model_are_named_and_a_query_does_not_wait_for_them(tmp_path):
    embedder = multilingual.Multilingual(tmp_path)
    assert embedder.embed_query("hello") is None
    with pytest.raises(FoldlineError, match="FOLDLINE_EMBEDDER_DIR"):
        embedder.embed(["hello"])


@pytest.mark.skipif(not os.environ.get("DOWNLOAD_MODELS"), reason="Set DOWNLOAD_MODELS=1 to download 480 MB.")
def test_the_multilingual_model_matches_sentences_across_languages():
    embed = multilingual.Multilingual(None).embed
    english = embed(["My cat is ill.", "The train leaves at noon.", "I would like some soup."])
    others = embed(["我的猫生病了。", "El tren sale al mediodía.", "スープが欲しいです。"])
    assert (others @ english.T).argmax(axis=1).tolist() == [0, 1, 2]
