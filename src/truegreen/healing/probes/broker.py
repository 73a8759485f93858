"""Makes each probe on the host, if the user has named what it asks for, and masks what it sees."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError, validate_call

from truegreen.healing.probes import web
from truegreen.healing.probes.machine import Machine
from truegreen.healing.probes.masking import masked
from truegreen.healing.probes.network import Network, explain
from truegreen.healing.probes.programs import run_program
from truegreen.healing.probes.scope import Scope
from truegreen.live import observations as seen
from truegreen.live.probes import PROBES, LogSource, ProbeRefusedError, RecordKind
from truegreen.settings import Settings

MAX_SECONDS = 120
MAX_LOG_LINES = 5000
# A probe's own timeouts come first. This catches what has none, such as a server that drips its headers.
OVERTIME_SECONDS = 1

Timeout = Annotated[float, Field(gt=0, le=MAX_SECONDS)]
Lines = Annotated[int, Field(ge=1, le=MAX_LOG_LINES)]


class _Plan(NamedTuple):
    blank: seen.Observation  # the observation to return if the probe fails
    look: Callable[[float], seen.Observation]  # makes the probe, given the timeout


class Broker:
    def __init__(self, settings: Settings, root: Path) -> None:
        self._settings = settings
        self._root = root
        self._scope = Scope(settings.targets)
        self._network = Network(settings)
        self._machine = Machine(settings)

    def ask(self, probe: str, arguments: dict[str, Any]) -> seen.Observation:
        """Validate an untrusted request, make its probe and return the masked observation."""
        if probe not in PROBES:
            raise ProbeRefusedError(f"There is no probe {probe!r}. There are: {', '.join(PROBES)}.")
        others = {name: value for name, value in arguments.items() if name != "timeout"}
        try:
            timeout = _timeouts().validate_python(arguments.get("timeout"))
            plan: _Plan = _planner(probe)(self, **others)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(map(str, first["loc"])) or "timeout"
            raise ProbeRefusedError(f"Bad arguments for {probe}: {name}: {first['msg']}.") from None
        began = time.monotonic()
        try:
            observation = _within(timeout + OVERTIME_SECONDS, partial(plan.look, timeout))
        except OSError as error:
            observation = replace(plan.blank, error=explain(error))
        except ProbeRefusedError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            observation = replace(plan.blank, error=f"the answer has an unknown form: {error}")
        return masked(replace(observation, seconds=time.monotonic() - began), self._settings)

    def _dns(self, name: str, kind: RecordKind) -> _Plan:
        host = self._scope.host(name)
        return _Plan(seen.Dns(subject=f"{host} {kind}"), partial(self._network.dns, host, kind))

    def _tcp(self, address: str) -> _Plan:
        named = self._scope.address(address)
        return _Plan(seen.Tcp(subject=str(named)), partial(self._network.tcp, named))

    def _tls(self, address: str) -> _Plan:
        named = self._scope.address(address, secure=True)
        return _Plan(seen.Tls(subject=str(named)), partial(self._network.tls, named))

    def _http(self, url: str, follow: bool) -> _Plan:
        named = self._scope.url(url)
        return _Plan(
            seen.Http(subject=str(named)), partial(web.get, self._network, self._scope, named, follow)
        )

    def _disk(self, path: str) -> _Plan:
        return _Plan(seen.Disk(subject=path), partial(self._machine.disk, path))

    def _memory(self) -> _Plan:
        return _Plan(seen.Memory(subject=self._machine.name), self._machine.memory)

    def _service(self, unit: str) -> _Plan:
        return _Plan(seen.Service(subject=unit), partial(self._machine.service, unit))

    def _listening(self) -> _Plan:
        return _Plan(seen.Listening(subject=self._machine.name), self._machine.listening)

    def _firewall(self) -> _Plan:
        return _Plan(seen.Firewall(subject=self._machine.name), self._machine.firewall)

    def _containers(self) -> _Plan:
        return _Plan(seen.Containers(subject=self._machine.name), self._machine.containers)

    def _log(self, name: str, source: LogSource, lines: Lines) -> _Plan:
        return _Plan(seen.Log(subject=name), partial(self._machine.log, name, source, lines))

    def _command(self, name: str) -> _Plan:
        declared = self._settings.probe_commands
        if name not in declared:
            raise ProbeRefusedError(
                f"{name!r} is not a declared command (those are: {', '.join(declared) or 'none'}). "
                "The user can add it to `probe_commands`."
            )

        def look(timeout: float) -> seen.Output:
            ran = run_program(["sh", "-c", declared[name]], self._root, timeout)
            if ran.exit_code is None:
                raise TimeoutError
            return seen.Output(subject=name, exit_code=ran.exit_code, text=ran.output)

        return _Plan(seen.Output(subject=name), look)


@cache
def _timeouts() -> TypeAdapter[float]:
    return TypeAdapter(Timeout)


@cache
def _planner(probe: str) -> Callable[..., _Plan]:
    planner: Callable[..., _Plan] = validate_call(getattr(Broker, f"_{probe}"))
    return planner


def _within(seconds: float, look: Callable[[], seen.Observation]) -> seen.Observation:
    """Call `look` with a time limit. An overrunning thread is abandoned: a name lookup cannot be stopped."""
    future: Future[seen.Observation] = Future()

    def work() -> None:
        try:
            future.set_result(look())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, name="probe", daemon=True).start()
    return future.result(seconds)
