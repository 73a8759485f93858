"""Gather evidence that the coder never sees: held-out tests and, at strict rigor, attacks on the change."""

from __future__ import annotations

from pathlib import PurePosixPath

from truegreen.agent import roles
from truegreen.loop.context import Context
from truegreen.record.events import Phase
from truegreen.settings import Rigor
from truegreen.workspace import Tree


def step(context: Context) -> Phase:
    state, settings = context.state, context.settings
    if state.examined or context.options.refactor:
        return Phase.JUDGE
    if not context.options.task:
        context.note("With no request in words, no held-out tests or second solutions were written.")
        return Phase.JUDGE
    brief = context.brief(the_visible_tests="\n".join(state.targets))
    _hide(context, state.frozen, context.consult(roles.EXAMINER, brief, state.frozen)[1])
    if settings.rigor is Rigor.STRICT:
        brief = context.brief(the_change=context.diff(state.frozen, state.tree))
        for instance, model in enumerate([*settings.second_models] or [None]):
            _hide(
                context,
                state.tree,
                context.consult(roles.ATTACKER, brief, state.tree, model=model, instance=instance)[1],
            )
    if not state.held_out:
        context.note("No held-out tests were written.")
    state.examined = True
    return Phase.JUDGE


def _hide(context: Context, before: Tree, after: Tree) -> None:
    state, store = context.state, context.store
    files = {}
    for change in store.changes(before, after):
        path = _free_path(change.path, state.hidden_files)
        files[path] = store.read(after, change.path)
        state.hidden_files.append(path)
    if files:
        state.held_out.append(store.overlay(store.empty, files))


def _free_path(path: str, taken: list[str]) -> str:
    """Rename a file whose name another model took. Runners match a name's ends, so change its middle."""
    file = PurePosixPath(path)
    while str(file) in taken:
        cut = next((n for n, letter in enumerate(file.name) if letter in "_."), 0)
        file = file.with_name(f"{file.name[:cut]}_more{file.name[cut:]}")
    return str(file)
