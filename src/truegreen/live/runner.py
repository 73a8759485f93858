"""Runs in the sandbox: loads one check file, then runs each check that the host names.

It writes lines of JSON and reads pickles, so the side that is not trusted is the one that unpickles.
"""

from __future__ import annotations

import ast
import importlib
import inspect
import json
import os
import pickle
import sys
import traceback
from collections import Counter
from pathlib import Path
from types import ModuleType
from typing import Any

from truegreen.live.checks import Check
from truegreen.live.observations import Observation
from truegreen.live.probes import ProbeRefusedError, Probes

PACKAGE = "checks"
MAX_MESSAGE_CHARS = 20_000


class Host:
    def __init__(self) -> None:
        self._from = os.fdopen(os.dup(0), "rb")
        self._to = os.fdopen(os.dup(1), "w")
        # What a check prints or reads must not mix with the messages.
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def exchange(self, **message: Any) -> Any:
        print(json.dumps(message, default=str), file=self._to, flush=True)
        return pickle.load(self._from)

    def ask(self, probe: str, arguments: dict[str, Any]) -> Observation:
        answer = self.exchange(said="probe", probe=probe, arguments=arguments)
        if isinstance(answer, Observation):
            return answer
        raise ProbeRefusedError(answer)


def main(folder: str, file: str) -> None:
    host = Host()
    try:
        checks = _load(folder, file)
        listing = [_described(check) for check in checks.values()]
    except BaseException as error:
        host.exchange(said="ended", **_ending(error, folder))
        return
    name = host.exchange(said="loaded", checks=listing)
    while True:
        name = host.exchange(said="ended", **_run(checks[name], Probes(host.ask), folder))


def _load(folder: str, file: str) -> dict[str, Check]:
    package = sys.modules[PACKAGE] = ModuleType(PACKAGE)
    package.__path__ = [folder]
    module = importlib.import_module(f"{PACKAGE}.{file}")
    statements = ast.parse(Path(folder, f"{file}.py").read_bytes()).body
    found = (value for value in vars(module).values() if isinstance(value, Check))
    checks = list(dict.fromkeys(check for check in found if check.file == file))
    defined = Counter(node.name for node in statements if isinstance(node, ast.FunctionDef))
    defined.update(check.name for check in checks)
    if twice := [name for name, count in defined.items() if count > 1]:
        raise NameError(f"{twice[0]} is defined twice, so the first would never run")
    return {check.name: check for check in checks}


def _described(check: Check) -> dict[str, Any]:
    names = (need if isinstance(need, str) else need.name for need in check.needs)
    return {
        "name": check.name,
        "about": (inspect.getdoc(check.body) or "").partition("\n")[0],
        "needs": [name if "." in name else f"{check.file}.{name}" for name in names],
    }


def _run(check: Check, probes: Probes, folder: str) -> dict[str, str]:
    try:
        if check(probes) is not None:
            raise TypeError("A check must assert. This one returns a value, or is async, or yields.")
    except BaseException as error:
        return _ending(error, folder)
    return {}


def _ending(error: BaseException, folder: str) -> dict[str, str]:
    kind = type(error).__name__
    message = str(error).replace(f"{folder}/", "")[:MAX_MESSAGE_CHARS]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if folder in frame.filename]
    parts = [f"{Path(frame.filename).name}:{frame.lineno}: {frame.line}" for frame in frames[-1:]]
    parts.append(message if isinstance(error, AssertionError) else f"{kind}: {message}")
    return {"raised": kind, "message": "\n".join(filter(None, parts)) or kind}
