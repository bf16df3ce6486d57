"""The embedders that a setting can choose. To add one, write a module with an `Embedder`, and a case for it here."""

from foldline_core.runtime.settings import Settings
from foldline_core.search.embedding import ENGLISH, Embedder


def open_embedder(settings: Settings) -> Embedder:
    """Return the embedder that the settings choose. It loads or connects only when it is first used."""
    if settings.embeddings_model:
        from foldline_core.embedders.server import ServerEmbedder

        return ServerEmbedder(settings)
    if settings.embedder == "multilingual":
        from foldline_core.embedders.multilingual import Multilingual

        return Multilingual(settings.embedder_dir)
    return ENGLISH
