"""Keeps the media in a context within what providers take in one request. The oldest goes first."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from foldline_core.context.plan import Material
from foldline_core.messages.shortening import without_media
from foldline_core.messages.view import Message

# Anthropic takes 100 images in a request, and Gemini 20 MB, of which the text needs some.
MOST_ITEMS = 100
MOST_BYTES = 16 * 2**20
FOLD_SHARE = 0.5
"""A new fold keeps only this share of either limit, so that it has room to grow."""


class MediaLoad(NamedTuple):
    items: int = 0
    size: int = 0

    def plus(self, messages: Iterable[Message]) -> "MediaLoad":
        found = [media for message in messages for media in message.media]
        return MediaLoad(self.items + len(found), self.size + sum(len(media.url) for media in found))

    def fits(self, share: float = 1) -> bool:
        return self.items <= MOST_ITEMS * share and self.size <= MOST_BYTES * share


def within_limits(material: Material) -> Material:
    """Return the material with its older turns clipped of their media, if all of it would be too much."""
    turns = [*material.earlier, *material.recent]
    if MediaLoad().plus(turn.message for turn in turns).fits() and not material.has_more_media:
        return material
    load, newest = MediaLoad(), max((turn.seq for turn in turns if turn.opens), default=0)
    for index in reversed(range(len(turns))):
        turn = turns[index]
        load = load.plus([turn.message])
        if turn.message.media and not load.fits(1 if turn.seq >= newest else FOLD_SHARE):
            turns[index] = replace(turn, message=without_media(turn.message, turn.seq), clipped=True)
    return replace(material, earlier=turns[: len(material.earlier)], recent=turns[len(material.earlier) :])
