"""Numba's decorators, with a cache on disk that is never needed.

With `cache=True`, Numba raises an error if no folder can be written, if the disk is full, or if an entry is damaged.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise an error of any type.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


def _with_cache(compiled: Any, function: Callable[..., Any]) -> Any:
    with suppress(RuntimeError):  # No folder can be written.
        compiled._cache = _OptionalCache(function)
    return compiled


def kernel(signature: Any = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit`. With a `signature`, the function is compiled at once, and for that alone."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = _with_cache(njit(**options)(function), function)
        if signature is not None:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
        return dispatcher

    return decorate


def callback(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.cfunc`: a function that a kernel can be given as a pointer."""

    def decorate(function: Callable[..., Any]) -> Any:
        pointer = _with_cache(
            CFunc(function, (signature.args, signature.return_type), locals={}, options={}),
            function,
        )
        pointer.compile()
        return pointer

    return decorate
