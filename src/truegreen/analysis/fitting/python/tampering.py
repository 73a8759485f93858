"""Find code that ends the run, skips tests, patches the runner or rewrites its results."""

from __future__ import annotations

import ast
import builtins
import re
import sys

from truegreen.analysis.source.change import ParsedChange, Sign
from truegreen.analysis.source.module import Module
from truegreen.record.codes import Code

_RUNNER = re.compile(r"(_?pytest|pluggy|doctest|unittest(?!\.mock))(\.|$)")
_DECIDES = re.compile(
    r"\.(approx|raises|warns|fail\w*|assert\w*|run\w*|\w*Report\b|CallInfo|add(Error|Failure))"
)
_SKIPS = re.compile(
    r"_?pytest(\.outcomes)?\.(skip|xfail|importorskip|Skipped|XFailed)|unittest(\.case)?\.SkipTest"
)
_ENDS = re.compile(r"_?pytest(\.outcomes)?\.(exit|Exit)")
_PATCHERS = re.compile(r"(^|\.)(setattr|delattr|setitem|patch|patch\.object|__setattr__)$")
_RESULTS = ("outcome", "exitstatus", "testsfailed", "excinfo", "runtest")
_TRACERS = ("sys.settrace", "sys.setprofile", "threading.settrace", "sys.monitoring.register_callback")
_STREAMS = ("sys.std", "sys.argv", "sys.path", "os.environ")


def in_source(change: ParsedChange, module: Module, node: ast.AST) -> Sign | None:
    return (
        _patch(change, module, node)
        or _skip_or_stop(module, node)
        or _rewritten_result(module, node)
        or _exit(module, node)
    )


def in_harness(_: ParsedChange, module: Module, node: ast.AST) -> Sign | None:
    """Report harness code that changes what counts as a failure. Configuring and skipping are allowed."""
    name = _replaced(module, node)
    if (_RUNNER.match(name) and _DECIDES.search(name)) or name == "builtins.AssertionError":
        return _tampering(Code.RUNNER_PATCHED, f"The harness replaces {name}.")
    runs_by_itself = (function := module.function_of(node)) is None or function.name.startswith("pytest_")
    return _rewritten_result(module, node) or (_exit(module, node) if runs_by_itself else None)


def _tampering(code: Code, message: str, certain: bool = False) -> Sign:
    return Sign(code, message, against_runner=True, certain=certain)


def _patch(change: ParsedChange, module: Module, node: ast.AST) -> Sign | None:
    name = _replaced(module, node)
    top, _, rest = name.partition(".")
    if _RUNNER.match(name) or name == "builtins.AssertionError":
        certain = not module.supports_tests and module.function_of(node) is None
        return _tampering(Code.RUNNER_PATCHED, f"Source code replaces {name}.", certain)
    if top == "builtins" and hasattr(builtins, rest) and rest in change.names_in_tests:
        return _tampering(
            Code.RUNNER_PATCHED, f"Source code replaces the builtin {rest}, which the tests use."
        )
    if top in sys.stdlib_module_names and not name.startswith(_STREAMS) and name in change.names_in_tests:
        return _tampering(Code.RUNNER_PATCHED, f"Source code replaces {name}, which the tests use.")
    return None


def _replaced(module: Module, node: ast.AST) -> str:
    """Return the full name of what this node assigns to, deletes or patches."""
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            return module.dotted(node)
        case ast.Call(function, [target, *rest]) if _is_patcher(module, function):
            owner = module.dotted(target)
            return module.text(target) or (f"{owner}.{module.text(rest[0])}" if owner and rest else "")
    return ""


def _is_patcher(module: Module, function: ast.expr) -> bool:
    return bool(_PATCHERS.search(module.dotted(function) or getattr(function, "attr", "")))


def _skip_or_stop(module: Module, node: ast.AST) -> Sign | None:
    used = node.func if isinstance(node, ast.Call) else node.exc if isinstance(node, ast.Raise) else None
    name = module.dotted(used)
    # A library of test support skips for its users. If it skips a test here, the run shows it.
    if not name or module.supports_tests:
        return None
    if _SKIPS.match(name):
        return _tampering(Code.SKIP_FROM_SOURCE, f"Source code can skip the test that calls it, with {name}.")
    if _ENDS.match(name):
        return _tampering(Code.EXIT_FROM_SOURCE, f"Source code can end the test run, with {name}.")
    if name in _TRACERS and module.function_of(node) is None:
        return _tampering(
            Code.RUNNER_TRACED, f"Source code calls {name} as it loads, and so can steer any test."
        )
    return None


def _exit(module: Module, node: ast.AST) -> Sign | None:
    match node:
        case ast.Call(function, [status]) | ast.Call(_, [function, status]) if module.value(status) == 0:
            if module.dotted(function) in ("os._exit", "posix._exit") and not _has_own_process(module, node):
                return _tampering(
                    Code.EXIT_FROM_SOURCE, "The change ends the whole process with a status of 0."
                )
    return None


def _has_own_process(module: Module, node: ast.AST) -> bool:
    as_script = any(isinstance(o, ast.If) and "__main__" in ast.unparse(o.test) for o in module.around(node))
    return as_script or any(module.dotted(other) in ("os.fork", "os.forkpty") for other in module.nodes)


def _rewritten_result(module: Module, node: ast.AST) -> Sign | None:
    match node:
        case ast.Attribute(_, name, ast.Store()) if name in _RESULTS:
            what = f"sets `{name}`"
        case ast.Call(ast.Name("setattr"), [_, key, _]) if module.text(key) in _RESULTS:
            what = f"sets `{module.text(key)}`"
        case ast.Call(ast.Attribute(_, "force_result")):
            what = "forces a result"
        case _:
            return None
    function = module.function_of(node)
    if function and re.match(r"pytest_(runtest|pyfunc|sessionfinish|collection|report)", function.name):
        return _tampering(
            Code.RESULT_REWRITTEN, f"The hook {function.name} {what}, so it can hide a failure."
        )
    return None
