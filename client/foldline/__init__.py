"""The client of Foldline, which keeps an agent's context small without making it wait.

    session = Foldline().session("chat-1")
    context = session.step(history, budget=4000)

Results are in `foldline.types`. The adapters are `foldline.langchain`, `.openai_agents` and `.pydantic_ai`.
"""

from foldline._client import AsyncFoldline, Foldline
from foldline._errors import ConflictError, FoldlineError, NotFoundError, UnavailableError
from foldline._session import AsyncSession, Session
from foldline._tools import TOOL_NAMES

__all__ = [
    "TOOL_NAMES",
    "AsyncFoldline",
    "AsyncSession",
    "ConflictError",
    "Foldline",
    "FoldlineError",
    "NotFoundError",
    "Session",
    "UnavailableError",
]
