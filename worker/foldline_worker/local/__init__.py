"""The local tier: what code alone can learn from turns. All of it is pure."""

from foldline_worker.local.archives import bound, close_topic
from foldline_worker.local.learning import learn, merge_facts
from foldline_worker.local.summary import summarize

__all__ = ["bound", "close_topic", "learn", "merge_facts", "summarize"]
