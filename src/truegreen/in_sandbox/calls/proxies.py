"""Puts a proxy in front of each of the project's functions, wherever a module or a class holds it."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import sys
import types
from collections.abc import Callable, Collection
from importlib.machinery import SourceFileLoader
from typing import Any, NamedTuple

# The interpreter calls these for its own purposes, and the recorder's copying would call them too.
_MACHINERY = re.compile(
    r"__(annotate|class_getitem|(deep)?copy|del|dir|(get|set|del)attr|getattribute|get|set|set_name|getnewargs"
    r"|[gs]etstate|hash|init_subclass|new|post_init|reduce|reduce_ex)__"
)


class Site(NamedTuple):
    """Where a function is kept, and what kind it is."""

    module: str
    name: str
    file: str
    binding: str  # "function", "class" for a class method, or "constructor"


Call = Callable[[Site, Any, "tuple[Any, ...]", "dict[str, Any]"], Any]


class Proxies:
    def __init__(self, sources: Collection[str], call: Call) -> None:
        self._sources = set(sources)
        self._call = call
        self._made: dict[int, tuple[Any, Any]] = {}  # the original is kept, so that its id stays its own

    def install(self) -> None:
        loaded = [module for module in list(sys.modules.values()) if isinstance(module, types.ModuleType)]
        for module in loaded:
            self._cover(module)
        for module in loaded if self._made else ():
            self._rebind(module)
        execute = SourceFileLoader.exec_module

        def exec_module(loader: SourceFileLoader, module: types.ModuleType) -> None:
            execute(loader, module)
            self._cover(module)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]

    def _rebind(self, module: types.ModuleType) -> None:
        for name, value in list(vars(module).items()):
            if id(value) in self._made:
                vars(module)[name] = self._made[id(value)][1]

    def _cover(self, module: types.ModuleType) -> None:
        file = vars(module).get("__file__")
        if file not in self._sources:
            return
        for name, value in list(vars(module).items()):
            site = Site(module.__name__, name, file, "function")
            if isinstance(value, type) and value.__module__ == module.__name__:
                self._cover_class(value, site)
            elif not _MACHINERY.fullmatch(name) and self._is_ours(value, module):
                vars(module)[name] = self._proxy(value, site)

    def _is_ours(self, value: Any, module: types.ModuleType) -> bool:
        kind = type(value)
        if kind is types.FunctionType:
            unproxied = value.__code__.co_filename != __file__
            return unproxied and (
                value.__module__ == module.__name__ or value.__code__.co_filename in self._sources
            )
        if kind is types.BuiltinMethodType:  # such as `answer = TABLE.get`
            return isinstance(value.__self__, (dict, list, tuple))
        cached = hasattr(kind, "cache_clear") and value.__module__ == module.__name__
        return cached or kind is functools.partial

    def _cover_class(self, owner: type, outer: Site) -> None:
        for name, value in list(vars(owner).items()):
            binding = "constructor" if name == "__init__" else "function"
            site = outer._replace(name=f"{outer.name}.{name}", binding=binding)
            covered: Any
            if _MACHINERY.fullmatch(name):
                continue
            if type(value) is types.FunctionType:
                covered = self._proxy(value, site)
            elif type(value) is staticmethod:
                covered = staticmethod(self._proxy(value.__func__, site))
            elif type(value) is classmethod:
                covered = classmethod(self._proxy(value.__func__, site._replace(binding="class")))
            elif type(value) is property and value.fget:
                covered = value.getter(self._proxy(value.fget, site))
            else:
                continue
            with contextlib.suppress(Exception):
                setattr(owner, name, covered)

    def _proxy(self, function: Any, site: Site) -> Any:
        call = self._call

        def proxy(*args: Any, **kwargs: Any) -> Any:
            return call(site, function, args, kwargs)

        async def awaiting_proxy(*args: Any, **kwargs: Any) -> Any:
            return await call(site, function, args, kwargs)

        if id(function) not in self._made:
            made = functools.wraps(function)(
                awaiting_proxy if inspect.iscoroutinefunction(function) else proxy
            )
            for extra in ("cache_clear", "cache_info"):
                if hasattr(function, extra):
                    setattr(made, extra, getattr(function, extra))
            self._made[id(function)] = (function, made)
        return self._made[id(function)][1]
