"""Runs checks. The host orders them, times them, makes their probes and decides their status."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from truegreen.errors import UsageError
from truegreen.healing.checks.check_process import Asked, CheckProcess, Ended, Listed, Loaded, LostError
from truegreen.healing.checks.files import FOLDER, Sources, check_files
from truegreen.healing.probes.masking import mask
from truegreen.live.observations import Observation
from truegreen.live.probes import Ask, ProbeRefusedError
from truegreen.record.checks import Report, Result, Status
from truegreen.sandbox import Sandbox
from truegreen.settings import Settings
from truegreen.text import clip

MAX_PROBES = 100  # in one check, so that it cannot put the service under load
MAX_LINE_CHARS = 400
MAX_MESSAGE_CHARS = 1500
SETTLE_PAUSE_SECONDS = 1.0
# Passing runs needed in a row. A service that fails now and then gives a short streak sooner or later.
STREAK, STREAK_AFTER_RELAPSE = 4, 15
# These show a bug in the check. Any other exception shows that the service's answer was not as expected.
_CHECK_BUGS = ("AttributeError", "ImportError", "ModuleNotFoundError", "NameError", "SystemExit", "TypeError")


class Exchange(NamedTuple):
    probe: str
    arguments: dict[str, Any]
    answer: Observation


@dataclass
class _CheckRun:
    exchanges: list[Exchange] = field(default_factory=list)
    fault: str = ""  # what is wrong with the check itself
    raised: str = ""
    message: str = ""

    @property
    def seen(self) -> list[Observation]:
        return [exchange.answer for exchange in self.exchanges]

    @property
    def status(self) -> Status:
        if self.fault or self.raised in _CHECK_BUGS or not self.seen:
            return Status.ERROR
        return Status.FAILED if self.raised or any(one.error for one in self.seen) else Status.PASSED

    @property
    def why(self) -> str:
        return self.fault or self.message or ("" if self.seen else "It makes no probe, so it shows nothing.")


class Checker:
    """Runs the checks of some check files, each after those that it needs."""

    def __init__(
        self, sandbox: Sandbox, settings: Settings, ask: Ask, sources: Sources, folder: Path
    ) -> None:
        self._sandbox, self._settings, self._ask, self._folder = sandbox, settings, ask, folder
        self._files = check_files(sources)
        self._processes: dict[str, CheckProcess] = {}
        self._listings: dict[str, dict[str, Listed]] = {}
        self._unloaded: dict[str, str] = {}
        self.exchanges: dict[str, list[Exchange]] = {}  # of each check, when it last ran

    def run(self, name: str | None = None, *, unblocked: bool = False) -> Report:
        """Run all checks, a file's or one, with those that they need. `unblocked` runs even the blocked."""
        results: dict[str, Result] = {}
        try:
            for chosen in self._select(name):
                self._visit(chosen, results, (), unblocked)
        finally:
            # Each run has new processes, so that no check can tell one run from another.
            self._close()
        return Report(results=tuple(results.values()))

    def run_until(self, enough: Callable[[Report], bool], name: str | None = None) -> Report:
        """Rerun the checks after a change, until enough runs in a row are good or `settle_time` is over."""
        deadline = time.monotonic() + self._settings.settle_time
        streak, needed = 0, STREAK
        while streak < needed:
            time.sleep(min(SETTLE_PAUSE_SECONDS, self._settings.settle_time / STREAK))
            report = self.run(name)
            if enough(report):
                streak += 1
            elif time.monotonic() >= deadline:
                break
            elif streak:
                streak, needed = 0, STREAK_AFTER_RELAPSE
        return report

    def replay(self, name: str, recorded: Sequence[Exchange]) -> Status:
        """Run a check against recorded observations, without probing the service."""
        unused = list(recorded)

        def ask(probe: str, arguments: dict[str, Any]) -> Observation:
            for place, earlier in enumerate(unused):
                if (earlier.probe, earlier.arguments) == (probe, arguments):
                    return unused.pop(place).answer
            raise ProbeRefusedError(f"It did not ask for this {probe} probe before.")

        try:
            return self._try(name, ask).status
        finally:
            self._close()

    def _select(self, name: str | None) -> list[str]:
        """List the checks that `name` selects. A file that does not load is listed in place of its checks."""
        wanted = (name or "").removeprefix(f"{FOLDER}/").removesuffix(".py")
        file = wanted.partition(".")[0]
        files = [file] if file in self._files else self._files
        names = [listed for each in files for listed in self._listing(each) or [each]]
        chosen = [each for each in names if wanted in ("", each, *each.split(".")) or each == file]
        if wanted and not chosen:
            raise UsageError(f"There is no check {name!r}.", f"Choose from: {', '.join(names)}.")
        return chosen

    def _visit(self, name: str, results: dict[str, Result], path: tuple[str, ...], unblocked: bool) -> Result:
        if name in results:
            return results[name]
        file = name.partition(".")[0]
        if not (listing := self._listing(file)):
            return results.setdefault(
                file, self._result(Listed(name=file), _CheckRun(fault=self._unloaded[file]))
            )
        listed, path = listing[name], (*path, name)
        if fault := self._bad_need(listed, path):
            results[name] = self._result(listed, _CheckRun(fault=fault))
            return results[name]
        needed = [self._visit(need, results, path, unblocked) for need in listed.needs]
        causes = [cause for need in needed if not need.passed for cause in need.blocked_by or [need.name]]
        if causes and not unblocked:
            results[name] = Result(
                **listed.model_dump(), status=Status.BLOCKED, blocked_by=tuple(dict.fromkeys(causes))
            )
        else:
            began = time.monotonic()
            check_run = self._try(name, self._ask)
            self.exchanges[name] = check_run.exchanges
            results[name] = self._result(listed, check_run, time.monotonic() - began)
        return results[name]

    def _bad_need(self, listed: Listed, path: tuple[str, ...]) -> str | None:
        for need in listed.needs:
            file = need.partition(".")[0]
            if need in path:
                return f"Checks need one another in a circle: {' -> '.join([*path, need])}."
            if file not in self._files or need not in (self._listing(file) or [need]):
                return f"It needs {need}, and there is no such check."
        return None

    def _result(self, listed: Listed, check_run: _CheckRun, seconds: float = 0) -> Result:
        return Result(
            **listed.model_dump(),
            status=check_run.status,
            message=clip(mask(check_run.why, self._settings), MAX_MESSAGE_CHARS),
            observed=tuple(dict.fromkeys(_line(one) for one in check_run.seen)),
            seconds=round(seconds, 3),
        )

    def _listing(self, file: str) -> dict[str, Listed]:
        """Return a file's checks by name, or nothing if it does not load."""
        if file not in self._listings:
            self._listings[file] = {}
            try:
                self._open(file)
            except LostError as error:
                self._unloaded[file] = str(error)
        return self._listings[file]

    def _open(self, file: str) -> CheckProcess:
        if file not in self._processes:
            process = self._processes[file] = CheckProcess(self._sandbox, self._settings, self._folder, file)
            said = process.receive(time.monotonic() + self._settings.test_timeout)
            checks = said.checks if isinstance(said, Loaded) else []
            own = {each.name: each for each in checks if each.name.rpartition(".")[0] == file}
            if not own:
                raise LostError(
                    said.message if isinstance(said, Ended) else "It has no function with @check."
                )
            self._listings[file] = self._listings.get(file) or own
        return self._processes[file]

    def _try(self, name: str, ask: Ask) -> _CheckRun:
        check_run, file = _CheckRun(), name.partition(".")[0]
        try:
            process = self._open(file)
            deadline = time.monotonic() + self._settings.test_timeout
            said = process.send(name, deadline)
            while isinstance(said, Asked):
                late = time.monotonic() > deadline
                answer = _answer(said, ask, check_run, late)
                # A probe that was begun in time is waited for, and the check may read its answer.
                said = process.send(
                    answer, deadline if late else time.monotonic() + self._settings.test_timeout
                )
            if not isinstance(said, Ended):
                raise LostError("The check sent something that cannot be read.")
            check_run.raised, check_run.message = said.raised, said.message
        except LostError as error:
            check_run.fault = check_run.fault or str(error)
            self._processes.pop(file).close()
        return check_run

    def _close(self) -> None:
        while self._processes:
            self._processes.popitem()[1].close()


@contextmanager
def open_checker(sandbox: Sandbox, settings: Settings, ask: Ask, sources: Sources) -> Iterator[Checker]:
    with TemporaryDirectory(prefix="truegreen-checks-") as name:
        folder = Path(name).resolve()
        for file, source in sources.items():
            (folder / f"{file}.py").write_bytes(source)
        yield Checker(sandbox, settings, ask, sources, folder)


def _answer(asked: Asked, ask: Ask, check_run: _CheckRun, late: bool) -> Observation | str:
    """Make the probe that a check asks for. A refusal counts as a fault, even if the check catches it."""
    try:
        if late:
            raise ProbeRefusedError("The check ran out of time (the setting is `test_timeout`).")
        if len(check_run.exchanges) >= MAX_PROBES:
            raise ProbeRefusedError(f"A check may make {MAX_PROBES} probes.")
        answer = ask(asked.probe, asked.arguments)
    except ProbeRefusedError as refusal:
        check_run.fault = check_run.fault or f"Refused: {refusal}"
        return str(refusal)
    check_run.exchanges.append(Exchange(asked.probe, asked.arguments, answer))
    return answer


def _line(observation: Observation) -> str:
    return clip(str(observation), MAX_LINE_CHARS).replace("\n", " ")
