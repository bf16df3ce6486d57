"""Each method is written once, as a coroutine, and serves the blocking client too."""

import functools
from collections.abc import Callable, Coroutine
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from foldline._wire import AsyncWire, BlockingWire, Wire

P = ParamSpec("P")
T = TypeVar("T")


class Wired:
    _wire: Wire


class Blocking(Wired):
    _wire: BlockingWire


class Awaiting(Wired):
    _wire: AsyncWire


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that awaits only a `BlockingWire`, and so never suspends."""
    try:
        work.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    work.close()
    raise RuntimeError("A blocking call tried to wait on an event loop.")


class operation(Generic[P, T]):
    """A plain method on a `Blocking` object, and a coroutine method on an `Awaiting` one."""

    def __init__(self, body: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        @functools.wraps(body)
        def blocking(instance: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return finish(body(instance, *args, **kwargs))

        self._body, self._blocking = body, blocking

    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, instance: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, instance: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, instance: Wired | None, owner: type) -> Callable[..., Any]:
        function = self._blocking if issubclass(owner, Blocking) else self._body
        return function if instance is None else MethodType(function, instance)
