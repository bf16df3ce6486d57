"""The knowledge job, which cuts a base's documents into passages and embeds them. Its session is the base's holder."""

from foldline_core.longterm.documents import sections
from foldline_core.store import knowledge, passages, sessions
from foldline_worker.runtime.runner import DONE, MORE, Next, Work

STEP_PASSAGES = 400
STEP_DOCUMENTS = 50


def step(work: Work) -> Next:
    # Every document is cut before any is embedded, so that all can be found by their terms meanwhile.
    return MORE if _cut_documents(work) or _embed_passages(work) else DONE


def _cut_documents(work: Work) -> bool:
    base, room = work.session.pk, STEP_PASSAGES
    for done in range(STEP_DOCUMENTS):
        with work.connect() as connection:
            document = knowledge.next_unindexed(connection, base) if room > 0 else None
        if document is None:
            return done > 0
        rest = list(sections(document.title, document.text))[document.passages :]
        new = rest[:room]
        with work.engine.begin() as connection:
            if knowledge.advance(connection, document, len(new), is_done=len(new) == len(rest)):
                passages.add(connection, base, document.pk, document.passages, new)
        room -= len(new)
    return True


def _embed_passages(work: Work) -> bool:
    base, embedder = work.session, work.embedder
    with work.connect() as connection:
        waiting = passages.not_embedded(connection, base.pk, embedder.name, work.embeddings_per_step)
    if not waiting:
        return False
    vectors = embedder.embed([section.searched for section in waiting.values()])
    # Each row commits by itself, so that deleting a document never waits for a whole batch, or deadlocks with it.
    with work.connect() as connection:
        passages.set_vectors(connection, list(waiting), vectors, embedder.name)
        if base.embedder != embedder.name:
            sessions.change(connection, base.pk, embedder=embedder.name)
    return True
