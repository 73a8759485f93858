"""Work that overlaps, and values that are computed once however many threads ask."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# A thread that imports starves one that makes many system calls. In this time, that one can start a sandbox.
HEAD_START_SECONDS = 0.025


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def overlap(function: Callable[[T], R], items: Iterable[T], width: int) -> list[R]:
    """`map`, on up to `width` threads."""
    pool = ThreadPoolExecutor(width)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def within(seconds: float, function: Callable[[], R]) -> R:
    """Raises TimeoutError when the time is up. Python cannot stop a thread, so that one is left behind."""
    future: Future[R] = Future()
    threading.Thread(target=_settle, args=(future, function), daemon=True).start()
    return future.result(seconds)


class shared(Generic[R]):
    """A property that is computed once. Other threads wait for it, and get its exception too."""

    def __init__(self, compute: Callable[[Any], R]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> R:
        ours: Future[R] = Future()
        future: Future[R] = vars(instance).setdefault(f"_shared_{self._compute.__name__}", ours)
        if future is ours:
            _settle(future, lambda: self._compute(instance))
        return future.result()


def _settle(future: Future[R], function: Callable[[], R]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)
