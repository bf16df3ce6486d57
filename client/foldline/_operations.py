"""The `operation` decorator, which lets one `async def` serve both the blocking and the asyncio client.

The blocking transport's coroutines block instead of suspending. A method that awaits nothing else can therefore be run
to completion without an event loop.
"""

import functools
from collections.abc import Callable, Coroutine
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from foldline._transport import AsyncTransport, BlockingTransport, Transport

P = ParamSpec("P")
T = TypeVar("T")


class HasTransport:
    """The base of every class that has `operation` methods."""

    _transport: Transport


class Blocking(HasTransport):
    """A marker base class whose operations are ordinary methods."""

    _transport: BlockingTransport


class Asynchronous(HasTransport):
    """A marker base class whose operations are coroutine methods."""

    _transport: AsyncTransport


def _run_without_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends, and return its result."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    coroutine.close()
    raise RuntimeError("A blocking call tried to wait on an event loop.")


class operation(Generic[P, T]):
    """A descriptor that is an ordinary method on a `Blocking` object, and a coroutine on an `Asynchronous` one."""

    def __init__(self, body: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        @functools.wraps(body)
        def blocking(instance: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return _run_without_loop(body(instance, *args, **kwargs))

        self._body, self._blocking = body, blocking

    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, instance: Asynchronous, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, instance: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, instance: HasTransport | None, owner: type) -> Callable[..., Any]:
        function = self._blocking if issubclass(owner, Blocking) else self._body
        return function if instance is None else MethodType(function, instance)
