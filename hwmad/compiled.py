"""Numba's decorators, with a cache on disk whose faults only cost time.

With its own `cache=True`, Numba raises an error if no folder can be written, if the disk is full,
or if an entry is damaged. These decorators compile the function again instead.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, in which any error counts as a miss."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise an error of any type.
            with suppress(OSError):
                self.flush()  # Empty the index, so that the entry can be saved again.
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


def _with_cache(compiled: Any, function: Callable[..., Any]) -> Any:
    """Attach the cache as `cache=True` would. Numba has no public way to choose its class."""
    with suppress(RuntimeError):  # No folder can be written.
        compiled._cache = _OptionalCache(function)
    return compiled


def kernel(signature: Any = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function as `numba.njit` does with these `options`.

    With a `signature`, the function is compiled at once, and only for those types.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = _with_cache(njit(**options)(function), function)
        if signature is not None:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
        return dispatcher

    return decorate


def callback(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function for this `signature` as `numba.cfunc` does, for a kernel to call."""

    def decorate(function: Callable[..., Any]) -> Any:
        types = (signature.args, signature.return_type)
        pointer = _with_cache(CFunc(function, types, locals={}, options={}), function)
        pointer.compile()
        return pointer

    return decorate
