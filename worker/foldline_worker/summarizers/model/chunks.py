"""Splits a transcript of any length into chunks that fit a model's context window."""

from collections.abc import Callable, Sequence

from foldline_core.runtime.settings import TierName
from foldline_worker.llm.escalation import Models
from foldline_worker.llm.failures import TooLongError
from foldline_worker.summarizers.model.transcript import Line, count_fitting

# Both limits were set by hand. Smaller chunks cost more, since every call repeats the instructions and the memory.
TURNS_SHARE = 0.4
"""The share of the window for the turns. The rest is for the instructions, the memory and the answer."""
LONGEST_CHUNK_TOKENS = 12_000
"""Models overlook more of a longer input, however large their window is."""


def turn_tokens(window: int) -> int:
    """Return how many tokens of raw turns a job should load for one call."""
    return min(LONGEST_CHUNK_TOKENS, int(window * TURNS_SHARE))


def chunk_tokens(window: int) -> int:
    """Return how many tokens of transcript one call takes.

    This is a quarter more than `turn_tokens`, so that the added turn numbers and roles do not cause a second, tiny
    call.
    """
    return turn_tokens(window) * 5 // 4


def read_in_chunks(
    models: Models,
    names: Sequence[TierName],
    lines: Sequence[Line],
    read: Callable[[Sequence[Line], Sequence[TierName]], bool],
) -> None:
    """Call `read` with each chunk of the lines and the tiers to ask, until it returns False.

    If `read` raises TooLongError, the chunk size is halved. If even one line is too long, the next tier takes over.
    """
    while names:
        tokens = chunk_tokens(models.window(names))
        try:
            while lines:
                chunk = lines[: count_fitting(lines, tokens)]
                failure, calls = models.failure, len(models.spent)
                try:
                    if not read(chunk, names):
                        return
                except TooLongError:
                    if len(chunk) == 1:
                        raise
                    if len(models.spent) == calls:
                        # The prompt was found too long before it was sent, which is no failure to report.
                        models.failure = failure
                    tokens = sum(line.tokens for line in chunk) // 2
                else:
                    lines = lines[len(chunk) :]
        except TooLongError:
            names = names[1:]
        else:
            return
