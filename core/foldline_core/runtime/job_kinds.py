"""The registry of jobs. To add one, give it a kind and a queue here, and a module in the worker's `jobs/`."""

from enum import StrEnum
from typing import NamedTuple


class JobKind(StrEnum):
    """A member's name, in lower case, is its module. Its value is what operators see in Flower and the metrics."""

    INDEX = "index"
    SUMMARIZE = "fold"
    ARCHIVE = "archive"
    AUDIT = "audit"
    REMEMBER = "remember"
    CONSOLIDATE = "consolidate"
    EMBED = "embed"
    KNOWLEDGE = "knowledge"


QUEUES = {
    JobKind.INDEX: "index",
    JobKind.SUMMARIZE: "fast",
    JobKind.ARCHIVE: "strong",
    JobKind.AUDIT: "strong",
    JobKind.REMEMBER: "index",
    JobKind.CONSOLIDATE: "strong",
    JobKind.EMBED: "strong",
    JobKind.KNOWLEDGE: "strong",
}


class Wake(NamedTuple):
    """A message that tells a worker to look at one job of one session."""

    session: int
    kind: JobKind
