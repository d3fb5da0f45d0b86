"""Building networks safely among threads."""

from collections.abc import Callable
from threading import RLock
from typing import Any, Generic, TypeVar

BUILDING = RLock()
"""Held while a network is built: that draws on torch's global generator, and transformers patches torch as it loads."""

T = TypeVar("T")


class built_once(Generic[T]):
    """A `cached_property` that is computed once however many threads ask, while `BUILDING` is held."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self._build, self.__doc__ = build, build.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        with BUILDING:
            known: dict[str, T] = vars(instance)
            if (name := self._build.__name__) not in known:
                known[name] = self._build(instance)
            return known[name]
