"""The Python client for Foldline, a service that compresses an LLM agent's context in the background.

    session = Foldline().session("chat-1")
    context = session.step(history, budget=4000)

The result types are in `foldline.types`. Agent frameworks have adapters in `foldline.langchain`,
`foldline.openai_agents` and `foldline.pydantic_ai`.
"""

from foldline._client import AsyncFoldline, Foldline
from foldline._errors import ConflictError, FoldlineError, NotFoundError, UnavailableError
from foldline._long_term import AsyncKnowledge, AsyncUser, Knowledge, User
from foldline._session import AsyncSession, Session
from foldline._tools import TOOL_NAMES

__all__ = [
    "TOOL_NAMES",
    "AsyncFoldline",
    "AsyncKnowledge",
    "AsyncSession",
    "AsyncUser",
    "ConflictError",
    "Foldline",
    "FoldlineError",
    "Knowledge",
    "NotFoundError",
    "Session",
    "UnavailableError",
    "User",
]
