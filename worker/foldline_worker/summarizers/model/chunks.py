"""Reading any number of lines through a window of fixed size."""

from collections.abc import Callable, Sequence

from foldline_core.runtime.settings import TierName
from foldline_worker.llm.escalation import Models
from foldline_worker.llm.failures import TooLongError
from foldline_worker.summarizers.model.transcript import Line, head

TURNS_SHARE = 0.4
"""Of a window. The rest is for the instructions, the memory and the answer."""
# Models miss more of a longer input, however large their window.
LONGEST_CHUNK_TOKENS = 12_000


def turn_tokens(window: int) -> int:
    return min(LONGEST_CHUNK_TOKENS, int(window * TURNS_SHARE))


def chunk_tokens(window: int) -> int:
    """Turns are chosen by their own size, and their numbers and roles must not cost a second, tiny call."""
    return turn_tokens(window) * 5 // 4


def read_in_chunks(
    models: Models,
    names: Sequence[TierName],
    lines: Sequence[Line],
    read: Callable[[Sequence[Line], Sequence[TierName]], bool],
) -> None:
    """Hands `read` the lines in order, with the tiers to ask, until it returns False.

    A chunk that overflows is halved. A tier that cannot take even one line gives way to the next.
    """
    while names:
        tokens = chunk_tokens(models.window(names))
        try:
            while lines:
                chunk = lines[: head(lines, tokens)]
                failure, calls = models.failure, len(models.spent)
                try:
                    if not read(chunk, names):
                        return
                except TooLongError:
                    if len(chunk) == 1:
                        raise
                    if len(models.spent) == calls:  # It was measured and never sent, so nothing has failed.
                        models.failure = failure
                    tokens = sum(line.tokens for line in chunk) // 2
                else:
                    lines = lines[len(chunk) :]
        except TooLongError:
            names = names[1:]
        else:
            return
