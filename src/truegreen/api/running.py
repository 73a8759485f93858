"""Running the loop, resuming it, and bringing its work into the user's files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from truegreen import workspace
from truegreen.api import launch
from truegreen.errors import UsageError
from truegreen.loop.state import Options, restore
from truegreen.loop.user import User
from truegreen.record.events import Event
from truegreen.record.receipt import Receipt, Verdict
from truegreen.record.runs import Run, find_run
from truegreen.settings import load_settings
from truegreen.text import plural
from truegreen.workspace import Repository, Store, Tree


def run(
    task: str | None = None,
    *,
    repo: str | Path = ".",
    tests: str | Path | Sequence[str | Path] = (),
    refactor: bool = False,
    apply: bool = False,
    yes: bool = False,
    user: User | None = None,
    on_event: Callable[[Event], None] | None = None,
    **settings: Any,
) -> Receipt:
    """Write failing tests for `task`, make them pass, judge the change and deliver it as a branch.

    `tests` names tests that fail already, to start from. `apply` also writes a verified change into the
    working tree. Other keywords are settings. Raises a TruegreenError if it cannot run.
    """
    repository = Repository.discover(Path(repo))
    named = [tests] if isinstance(tests, str | Path) else tests
    options = Options(
        task=(task or "").strip(),
        folder=repository.folder,
        tests=tuple(repository.relative(test) or "." for test in named),
        refactor=refactor,
    )
    if not options.task and (refactor or not options.tests):
        raise UsageError("The request is empty.", "Say what to do, or name tests that fail.")
    receipt = launch.start(repository, options, settings, launch.Attendance(user, yes, on_event))
    return applied(receipt, repo, settings) if apply else receipt


def resume(
    run_id: str | None = None,
    *,
    repo: str | Path = ".",
    hint: str | None = None,
    apply: bool = False,
    yes: bool = False,
    user: User | None = None,
    on_event: Callable[[Event], None] | None = None,
    **settings: Any,
) -> Receipt:
    """Go on with a run, by default the repository's latest. No reply is paid for twice."""
    receipt = launch.resume(
        _find(run_id, repo, settings), hint, settings, launch.Attendance(user, yes, on_event)
    )
    return applied(receipt, repo, settings) if apply else receipt


def apply(run_id: str | None = None, *, repo: str | Path = ".", **settings: Any) -> list[str]:
    """Merge a run's change, or its best attempt, into the working tree, all or nothing. Gives the paths."""
    found = _find(run_id, repo, settings)
    with found.locked():
        state = restore(found.events)
        if found.receipt is None or state is None:
            raise UsageError(
                f"Run {found.id} has no result.", f"Finish it with `truegreen resume {found.id}`."
            )
        launch.require_workspace(found)
        with closing(Store(found.store, launch.repository_of(found))) as store:
            return workspace.apply(store, state.start, Tree(found.receipt.head_tree))


def applied(receipt: Receipt, repo: str | Path, settings: dict[str, Any]) -> Receipt:
    if receipt.verdict is not Verdict.VERIFIED:
        note = "Nothing was applied, because the change is not verified."
    else:
        try:
            paths = apply(receipt.run_id, repo=repo, **settings)
        except UsageError as error:
            kept = f"Run {receipt.run_id} is verified" + f", on {receipt.branch}" * bool(receipt.branch)
            raise UsageError(f"{kept}, but was not applied. {error.message}", error.fix) from None
        note = f"Applied to the working tree: {plural(len(paths), 'file')}."
    return receipt.model_copy(update={"notes": (*receipt.notes, note)})


def _find(run_id: str | None, repo: str | Path, settings: dict[str, Any]) -> Run:
    repository = Repository.discover(Path(repo))
    home = load_settings(repository.root, repository.folder, settings, purpose="records").home
    return find_run(home, run_id, repository.root)
